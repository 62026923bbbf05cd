find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.deps/venv/bin NO_CACHE REQUIRED)

# For C programs that CTest runs directly. A sanitizer's runtime must be the first library loaded.
set(TEST_ENVIRONMENT XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/home
  XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/home)
set(TEST_PRELOAD $<TARGET_FILE:liftblas>)
if(LIFTBLAS_SANITIZE MATCHES "(a)ddress|(t)hread")
  execute_process(
    COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${CMAKE_MATCH_1}${CMAKE_MATCH_2}san.so
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(TEST_PRELOAD ${runtime}:${TEST_PRELOAD})
endif()

add_subdirectory(standin)
add_subdirectory(blackbox)
add_subdirectory(clients)

# For the tests under the oldest glibc's loader.
get_directory_property(standins DIRECTORY standin BUILDSYSTEM_TARGETS)
list(FILTER standins INCLUDE REGEX "_[0-9]+$")
build_for_oldest_glibc(${standins} product load)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_sources})
  cmake_path(GET source STEM name)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE core PkgConfig::CMOCKA m)
  add_test(NAME unit_${name} COMMAND unit_${name})
  set_tests_properties(unit_${name} PROPERTIES LABELS unit TIMEOUT 300
    ENVIRONMENT "${TEST_ENVIRONMENT};LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/standin")
endforeach()
foreach(target unit_test_crossovers unit_test_simulated)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/example.c)
  target_link_libraries(${target} PRIVATE abi)
  target_link_options(${target} PRIVATE LINKER:--wrap=host_core_share)
endforeach()

file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)
foreach(file ${python_tests})
  cmake_path(GET file STEM name)
  add_test(NAME ${name} COMMAND ${TEST_PYTHON} -m pytest -q ${file})
  set_tests_properties(${name} PROPERTIES LABELS python TIMEOUT 900
    ENVIRONMENT LIFTBLAS_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# On a real card, other tests would count as someone else's job.
if(EXISTS /dev/nvidiactl)
  set_tests_properties(test_kept test_loader PROPERTIES RUN_SERIAL ON)
endif()

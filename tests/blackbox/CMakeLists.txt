# Programs that know nothing of liftblas. The pytest files run them under the preload.
find_library(OPENBLAS_LIBRARY NAMES libopenblas.so.0 REQUIRED)

add_library(gemmt_provider SHARED ../support/providers/gemmt.c)
target_include_directories(gemmt_provider PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(gemmt_provider PRIVATE -Wl,--no-as-needed ${OPENBLAS_LIBRARY})

file(GLOB support_sources CONFIGURE_DEPENDS ../support/*.c)
add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_include_directories(support SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_link_libraries(support PUBLIC -Wl,--as-needed gemmt_provider ${OPENBLAS_LIBRARY}
  PkgConfig::CMOCKA m)

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(blackbox_${name} ${source})
  set_target_properties(blackbox_${name} PROPERTIES OUTPUT_NAME ${name} BUILD_RPATH_USE_ORIGIN ON)
  target_link_libraries(blackbox_${name} PRIVATE support)
endforeach()

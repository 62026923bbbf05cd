# Programs that know nothing of liftblas. The pytest files run them under the preload.
find_library(OPENBLAS_LIBRARY NAMES libopenblas.so.0 REQUIRED)

add_library(gemmt_provider SHARED ../support/providers/gemmt.c ../support/providers/complete.c)
target_include_directories(gemmt_provider PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(gemmt_provider PRIVATE -Wl,--no-as-needed ${OPENBLAS_LIBRARY})

file(GLOB support_sources CONFIGURE_DEPENDS ../support/*.c)
add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_include_directories(support SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_link_libraries(support PUBLIC PkgConfig::CMOCKA m)

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(blackbox_${name} ${source})
  set_target_properties(blackbox_${name} PROPERTIES OUTPUT_NAME ${name} BUILD_RPATH_USE_ORIGIN ON)
  target_link_libraries(blackbox_${name} PRIVATE support
    -Wl,--as-needed gemmt_provider ${OPENBLAS_LIBRARY})
endforeach()

# The same programs on a BLAS that lacks most of their routines, so they link liftblas for those.
add_library(fortran_only SHARED ../support/providers/fortran_only.c ../support/providers/complete.c)
target_compile_options(fortran_only PRIVATE -fno-sanitize=all)
foreach(name level3 level3_invalid level3_sweep)
  add_executable(${name}_fortran_only ${name}.c)
  set_target_properties(${name}_fortran_only PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
  target_link_libraries(${name}_fortran_only PRIVATE support liftblas -Wl,--no-as-needed fortran_only)
endforeach()

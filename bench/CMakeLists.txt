# The programs that run.py times. They link the CPU BLAS alone, so a preload decides who serves them.
find_library(BENCH_BLAS libopenblas.so.0)
if(NOT BENCH_BLAS)
  message(STATUS "No libopenblas.so.0: the benchmarks are not built")
  return()
endif()

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
add_executable(bench_driver ${driver_sources} ${PROJECT_SOURCE_DIR}/src/cli/example.c)
target_link_libraries(bench_driver PRIVATE signatures core)
target_include_directories(bench_driver SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_options(bench_driver PRIVATE -O3 -ffp-contract=fast)
# The driver finds its routines with dlsym, so the linker sees no use of the BLAS.
target_link_options(bench_driver PRIVATE LINKER:--no-as-needed LINKER:--enable-new-dtags)
set_target_properties(bench_driver PROPERTIES BUILD_RPATH "${CUDA_ROOT}/lib64;${CUDA_ROOT}/lib")

add_executable(bench_overhead overhead.c)

foreach(name driver overhead)
  target_include_directories(bench_${name} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(bench_${name} PRIVATE ${BENCH_BLAS} m)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

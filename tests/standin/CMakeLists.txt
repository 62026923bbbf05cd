# Stand-ins for NVIDIA's libraries, under their real names. See standin.h.
function(add_standin name version)
  set(target standin_${name}_${version})
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
    BUILD_RPATH_USE_ORIGIN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE STANDIN_LIBRARY_VERSION=${version})
  target_link_libraries(${target} PRIVATE m)
  target_link_options(${target} PRIVATE LINKER:--no-undefined,-Bsymbolic,-z,nodelete)
  if(name MATCHES "cublas|cusolver")
    target_link_libraries(${target} PRIVATE standin_cuda_1)
  endif()
endfunction()

file(GLOB driver_sources CONFIGURE_DEPENDS driver*.c kernels*.c)
add_standin(cuda 1 ${driver_sources})
add_standin(nvidia-ml 1 monitor.c)

file(GLOB blas_sources CONFIGURE_DEPENDS blas*.c)
add_standin(cublas 13 ${blas_sources})
add_standin(cublas 12 ${blas_sources})

file(GLOB solver_sources CONFIGURE_DEPENDS solver*.c)
if(solver_sources)
  add_standin(cusolver 12 ${solver_sources})
  add_standin(cusolver 11 ${solver_sources})
endif()

add_executable(standin_strictness strictness.c)
target_include_directories(standin_strictness SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(standin_strictness PRIVATE standin_cuda_1 standin_cublas_13 PkgConfig::CMOCKA)
add_test(NAME standin_strictness COMMAND standin_strictness)
set_tests_properties(standin_strictness PROPERTIES LABELS unit TIMEOUT 60
  ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})

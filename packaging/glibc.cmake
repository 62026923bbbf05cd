# A program cannot start if a preloaded library needs a newer glibc than it has, as in a container.
# So what is shipped is built against glibc 2.28, where scripts/setup has fetched that.
find_path(LIFTBLAS_SYSROOT lib64/libc-2.28.so NO_DEFAULT_PATH
  PATHS ${PROJECT_SOURCE_DIR}/.deps/oldest/x86_64-conda-linux-gnu/sysroot)

# These are parts of libc only from glibc 2.34 on.
link_libraries(dl pthread)

# Other targets may link these ones, and the system's libraries with them.
function(build_for_oldest_glibc)
  if(NOT LIFTBLAS_SYSROOT OR LIFTBLAS_SANITIZE)
    return()
  endif()
  foreach(target ${ARGN})
    # CMake leaves CUDA's headers off the command line if they are in /usr/include.
    target_compile_options(${target} PRIVATE --sysroot=${LIFTBLAS_SYSROOT}
      -idirafter${CUDA_INCLUDE_DIR})
    # Without -B, gcc takes the C library that lies beside its own files.
    target_link_options(${target} PRIVATE --sysroot=${LIFTBLAS_SYSROOT}
      -B${LIFTBLAS_SYSROOT}/usr/lib64)
  endforeach()
endfunction()

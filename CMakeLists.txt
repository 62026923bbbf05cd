cmake_minimum_required(VERSION 3.22)
project(liftblas VERSION 0.5.0 LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow)

set(LIFTBLAS_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
if(LIFTBLAS_SANITIZE)
  add_compile_options(-fsanitize=${LIFTBLAS_SANITIZE} -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=${LIFTBLAS_SANITIZE})
endif()

# Only headers are needed to build. Without a toolkit, scripts/setup puts NVIDIA's in .deps.
find_path(CUDA_INCLUDE_DIR cusolverDn.h REQUIRED
  HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia/cu13
  PATH_SUFFIXES include)
cmake_path(GET CUDA_INCLUDE_DIR PARENT_PATH CUDA_ROOT)
# The library remembers where a toolkit was. A folder in the checkout or in pip's build environment
# must not outlive the build, so that goes into the run path instead, which installing removes.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${CUDA_ROOT} cuda_in_checkout)
if(cuda_in_checkout OR SKBUILD)
  set(CMAKE_BUILD_RPATH ${CUDA_ROOT}/lib)
else()
  set(CUDA_TOOLKIT ${CUDA_ROOT})
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(packaging/glibc.cmake)

set(GENERATED ${PROJECT_BINARY_DIR}/generated)
file(GLOB tables src/abi/*.txt)
add_custom_command(OUTPUT ${GENERATED}/symbols.c ${GENERATED}/stubs.inc ${GENERATED}/routine_list.h
  COMMAND Python3::Interpreter scripts/generate_stubs.py src/abi ${GENERATED}
  DEPENDS scripts/generate_stubs.py ${tables}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The kernels are embedded as a fat binary, which the driver loads.
find_program(NVCC nvcc REQUIRED HINTS ${CUDA_ROOT}/bin)
set(kernels ${GENERATED}/kernels.fatbin)
file(MAKE_DIRECTORY ${GENERATED})
file(GLOB kernel_headers CONFIGURE_DEPENDS src/cuda/elementwise/*.h)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${NVCC} -fatbin -arch=all-major -Xfatbin -compress-all -Isrc -o ${kernels} src/cuda/kernels.cu
  DEPENDS src/cuda/kernels.cu src/cuda/symmetrize.h src/cuda/split.h ${kernel_headers}
    src/base/matrix.h src/base/type.h
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
set_source_files_properties(src/cuda/kernels.c PROPERTIES OBJECT_DEPENDS ${kernels}
  COMPILE_DEFINITIONS LIFTBLAS_KERNELS="${kernels}")

# Everything below the exports. The program and the unit tests link it too.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/base/*.c src/config/*.c src/cuda/*.c
  src/pipeline/*.c src/schemes/*.c src/routines/*.c src/dispatch/*.c
  src/model/*.c src/observe/*.c src/runtime/*.c)
add_library(core STATIC ${core_sources} ${GENERATED}/routine_list.h)
target_include_directories(core PUBLIC src ${GENERATED})
target_include_directories(core SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_definitions(core PUBLIC LIFTBLAS_VERSION="${PROJECT_VERSION}"
  PRIVATE LIFTBLAS_CUDA_ROOT="${CUDA_TOOLKIT}")
# Without errno, sqrt is an instruction and needs no libm.
target_compile_options(core PUBLIC -fvisibility=hidden -fno-math-errno)

file(GLOB abi_sources CONFIGURE_DEPENDS src/abi/*.c)
list(FILTER abi_sources EXCLUDE REGEX /load\\.c$)
add_library(signatures STATIC ${GENERATED}/symbols.c)
target_link_libraries(signatures PUBLIC core)
add_library(abi OBJECT ${abi_sources} src/abi/entry.S src/abi/stopwatch_entry.S)
target_link_libraries(abi PUBLIC signatures)

add_library(liftblas SHARED src/abi/load.c)
target_link_libraries(liftblas PRIVATE abi)
target_link_options(liftblas PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)

configure_file(packaging/liftblas.jl liftblas.jl COPYONLY)
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(cli ${cli_sources})
set_target_properties(cli PROPERTIES OUTPUT_NAME liftblas)
target_link_libraries(cli PRIVATE abi)
build_for_oldest_glibc(core signatures abi liftblas cli)

if(NOT LIFTBLAS_SANITIZE)
  include(packaging/packaging.cmake)
endif()

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
add_subdirectory(bench)

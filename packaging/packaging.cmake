# What is installed, and the packages of it. The layout is always bin, lib and share, and the files
# find each other by relative paths, so an installed tree may be moved.
set(PACKAGING ${CMAKE_CURRENT_LIST_DIR})

set(LIFTBLAS_CPU_SONAME libopenblas.so.0 CACHE STRING "The CPU library behind libliftblas_full.so")
# Linking takes only the soname from this, so the real library is not needed to build.
file(CONFIGURE OUTPUT ${GENERATED}/empty.c CONTENT "typedef int empty;\n")
add_library(cpu_soname SHARED ${GENERATED}/empty.c)
set_target_properties(cpu_soname PROPERTIES NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY ${GENERATED})
target_link_options(cpu_soname PRIVATE LINKER:-soname,${LIFTBLAS_CPU_SONAME})

add_library(liftblas_full SHARED ${PACKAGING}/full.c)
add_dependencies(liftblas_full cpu_soname)
target_include_directories(liftblas_full PRIVATE src)
target_compile_definitions(liftblas_full PRIVATE LIFTBLAS_CPU_SONAME="${LIFTBLAS_CPU_SONAME}")
target_link_libraries(liftblas_full PRIVATE liftblas $<TARGET_FILE:cpu_soname>)
target_link_options(liftblas_full PRIVATE LINKER:--no-as-needed LINKER:-z,nodelete)
set_target_properties(liftblas_full PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
build_for_oldest_glibc(cpu_soname liftblas_full)

file(GLOB templates RELATIVE ${PACKAGING}/from_help CONFIGURE_DEPENDS ${PACKAGING}/from_help/*)
list(TRANSFORM templates PREPEND ${GENERATED}/ OUTPUT_VARIABLE filled)
list(TRANSFORM templates PREPEND ${PACKAGING}/from_help/)
add_custom_command(OUTPUT ${filled}
  COMMAND Python3::Interpreter ${PACKAGING}/from_help.py $<TARGET_FILE:cli> ${GENERATED} ${templates}
  DEPENDS cli ${PACKAGING}/from_help.py ${templates} VERBATIM)
configure_file(${PACKAGING}/liftblas.pc.in ${GENERATED}/liftblas.pc @ONLY)
add_custom_target(installable ALL DEPENDS ${filled})
add_dependencies(installable liftblas_full)

# A wheel's data goes to the root of the environment.
if(SKBUILD)
  set(root ${SKBUILD_DATA_DIR}/)
endif()

# Installs targets or files, and notes them for packaging/uninstall.
macro(ship folder kind)
  install(${kind} ${ARGN} DESTINATION ${root}${folder})
  foreach(item ${ARGN})
    if(${kind} STREQUAL TARGETS)
      set(name $<TARGET_FILE_NAME:${item}>)
    else()
      cmake_path(GET item FILENAME name)
    endif()
    string(APPEND manifest "${folder}/${name}\n")
  endforeach()
endmacro()

file(GLOB docs CONFIGURE_DEPENDS docs/*.*)
ship(bin TARGETS cli)
ship(lib TARGETS liftblas liftblas_full)
ship(lib/pkgconfig FILES ${GENERATED}/liftblas.pc)
ship(share/bash-completion/completions FILES ${GENERATED}/liftblas.bash)
ship(share/doc/liftblas/config FILES config/liftblas.conf)
ship(share/doc/liftblas/docs FILES ${docs})
ship(share/liftblas FILES ${PACKAGING}/liftblas.jl ${GENERATED}/manifest.txt)
ship(share/man/man1 FILES ${GENERATED}/liftblas.1)
ship(share/man/man5 FILES ${GENERATED}/liftblas.conf.5)
ship(share/zsh/site-functions FILES ${GENERATED}/_liftblas)
file(GENERATE OUTPUT ${GENERATED}/manifest.txt CONTENT "${manifest}")
# `sudo make install` leaves this file to root, and the next installation could not write it.
install(CODE "file(REMOVE [[${PROJECT_BINARY_DIR}/install_manifest.txt]])")

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME liftblas-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs a program's large BLAS and LAPACK calls on the GPU")
set(CPACK_PACKAGE_DESCRIPTION "A library and launcher for unmodified Octave, R and NumPy programs.")
set(CPACK_PACKAGE_CONTACT "The liftblas maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps must find the CPU library. It becomes a dependency only if a package provides it.
file(MAKE_DIRECTORY ${GENERATED}/cpu)
file(CREATE_LINK ../libcpu_soname.so ${GENERATED}/cpu/${LIFTBLAS_CPU_SONAME} SYMBOLIC)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${GENERATED}/cpu)
set(CPACK_PRE_BUILD_SCRIPTS ${PACKAGING}/debian_layout.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

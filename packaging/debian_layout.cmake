# Run by CPack on the staged files. Under /usr, Debian's zsh reads completions from another folder,
# and dpkg alone removes files.
if(CPACK_GENERATOR STREQUAL DEB)
  set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  file(REMOVE ${share}/liftblas/manifest.txt)
endif()

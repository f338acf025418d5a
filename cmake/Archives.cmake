# What `cpack` makes of the installed files: a .deb and a tarball. scripts/package runs it.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME treadle)
set(CPACK_PACKAGE_CONTACT "The Treadle project")
set(CPACK_PACKAGE_FILE_NAME "treadle-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
  "Parallel loops, tasks and task graphs for C and C++, and stand-ins that put\n"
  "OpenMP, pthreadpool, TVM, OpenBLAS and OpenCV on the same threads. This\n"
  "package has the libraries, their headers and the treadle command.")
# Whatever the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

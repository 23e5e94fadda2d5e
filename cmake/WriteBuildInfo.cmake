# Runs at every build, so that results name the commit they were really built from.
execute_process(COMMAND git describe --always --dirty --abbrev=12 WORKING_DIRECTORY "${SOURCE}"
  OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT COMMIT OR NOT EXISTS "${SOURCE}/.git")
  set(COMMIT unknown)
  # A copy of the sources without their history can be told its commit.
  if(DEFINED ENV{LAUNCHBENCH_COMMIT})
    set(COMMIT "$ENV{LAUNCHBENCH_COMMIT}")
  endif()
endif()
configure_file("${SOURCE}/bench/core/build_info.cpp.in" "${OUTPUT}" @ONLY)

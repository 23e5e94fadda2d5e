#include "launchbench/launchbench.hpp"

int main(int argc, char** argv) {
  return launchbench::run_command_line(argc, argv);
}

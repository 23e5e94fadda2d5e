// Runs a loop of examples/advise/loops.cu for a short turn at each line of input, and prints its
// mean step. It prints its process number once it is ready, and the first turn is its warm-up.
#include <unistd.h>

#include <iostream>

// The example is a whole program, and only its loops are wanted.
#define main run_for_half_a_second
#include "../../examples/advise/loops.cu"
#undef main

int main(int /*argc*/, char** argv) {
  const Step step = set_up(loops.at(argv[1]), false);
  std::cout << getpid() << std::endl;
  std::cin.get();
  step();
  wait();
  std::cout << 0 << std::endl;
  while (std::cin.get() != EOF) {
    const double step_ns = mean_step_ns(step, std::chrono::milliseconds{25});
    if (cudaGetLastError() != cudaSuccess) return 1;
    std::cout << step_ns << std::endl;
  }
}

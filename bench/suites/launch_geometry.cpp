// How the shape of a launch changes the time of the same work.
#include "kernels/probes.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

constexpr std::int64_t max_elements = 1LL << 31;

const Benchmark geometry{
    {.name = "launch/geometry",
     .question = "Does it matter whether each 32 elements get 1×32, 32×1, 4×8 or 1×1 "
                 "(blocks × threads)?",
     .axes = {choices("layout", "1x32,32x1,4x8,1x1"),
              numbers("n", "32,1Ki,32Ki,1Mi").within(1, max_elements / 2)}},
    [](Trial& trial) {
      const auto layout = trial.param<dim3>("layout");
      const auto groups_of_32 = (trial.param<unsigned>("n") + 31) / 32;
      const VectorAdd add{trial.param<std::size_t>("n"), trial.seed()};
      trial.bytes_moved(add.bytes());
      trial.measure(light([&](cudaStream_t stream) {
        kernels::add_in_runs(add.arrays(), layout.x * groups_of_32, layout.y, stream);
      }));
      trial.verify(add.verdict());
    }};

const Benchmark block_size{
    {.name = "launch/block_size",
     .question = "Which block size runs a vector add fastest?",
     .axes = {numbers("block", "1:32:*2,33,48,64,96,100,128,192,256,384,500,512,768,1000,1024")
                  .within(1, 1 << 20),
              numbers("n", "1Mi").within(1, max_elements - 1)}},
    [](Trial& trial) {
      const auto block = trial.param<unsigned>("block");
      require_block_fits(trial, kernels::add_plain_function(), block);
      report_occupancy(trial, kernels::add_plain_function(), block);
      const VectorAdd add{trial.param<std::size_t>("n"), trial.seed()};
      trial.bytes_moved(add.bytes());
      trial.measure(
          light([&](cudaStream_t stream) { kernels::add_plain(add.arrays(), block, stream); }));
      trial.verify(add.verdict());
    }};

const Benchmark block_shape{
    {.name = "launch/block_shape",
     .question = "Which block shape adds two square matrices fastest?",
     .axes = {shapes("block",
                     "1x1,1x8,1x16,1x32,8x1,8x8,8x16,8x32,16x1,16x8,16x16,16x32,32x1,32x8,32x16,"
                     "32x32,4x4x4,8x8x4,32x4x2"),
              numbers("side", "1024").within(1, 65535)}},
    [](Trial& trial) {
      const auto block = trial.param<dim3>("block");
      const auto side = trial.param<std::size_t>("side");
      require_block_fits(trial, kernels::add_matrix_function(), block);
      report_occupancy(trial, kernels::add_matrix_function(), block);
      const VectorAdd add{side * side, trial.seed()};
      trial.bytes_moved(add.bytes());
      trial.measure(light(
          [&](cudaStream_t stream) { kernels::add_matrix(add.arrays(), side, block, stream); }));
      trial.verify(add.verdict());
    }};

const Benchmark waves{
    {.name = "launch/waves",
     .question = "What does a grid just past a whole wave of 10 µs blocks cost?",
     .axes = {numbers("wave_percent", "25,50,100,101,150,200,201,250,300,301").within(1, 100'000)}},
    [](Trial& trial) {
      constexpr unsigned block = 256;
      const auto wave =
          static_cast<std::uint64_t>(gpu_of(trial).sm_count) *
          static_cast<std::uint64_t>(blocks_per_sm(kernels::occupy_function(), block));
      const auto blocks = (wave * trial.param<std::uint64_t>("wave_percent") + 99) / 100;
      const Counter counter;
      trial.metric("blocks", static_cast<double>(blocks));
      trial.measure([&](cudaStream_t stream) {
        kernels::occupy(10'000, counter.data(), static_cast<unsigned>(blocks), block, stream);
      });
      trial.verify(counter.reads(trial.calls() * blocks));
    }};

}  // namespace
}  // namespace launchbench::suites

// Kernels timed on the GPU alone.
#include <map>

#include "kernels/cub_calls.hpp"
#include "suites/staging.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

constexpr std::int64_t max_elements = 1LL << 38;

const Benchmark spin{{.name = "kernel/spin",
                      .question = "What does the kernel timer read for a kernel of known length?",
                      .axes = {microseconds("0,1,10,100")}},
                     [](Trial& trial) { measure_bare_spin(trial, true); }};

const Benchmark add{{.name = "kernel/add",
                     .question = "How near the card's peak bandwidth does a vector add come?",
                     .axes = {choices("impl", "plain,tuned,cub"),
                              numbers("n", "1Ki,64Ki,1Mi,4Mi,16Mi,64Mi,256Mi")
                                  .within(1, max_elements)
                                  .quick("1Mi,16Mi"),
                              choices("cache", "warm,cold")}},
                    [](Trial& trial) {
                      const bool tuned = trial.is("impl", "tuned");
                      const bool cub = trial.is("impl", "cub");
                      if (cub && !kernels::has_cub_transform())
                        trial.skip("this toolkit's CUB has no DeviceTransform");
                      const VectorAdd vectors{trial.param<std::size_t>("n"), trial.seed()};
                      const auto launch = [&](cudaStream_t stream) {
                        if (cub) {
                          LB_CHECK(kernels::add_with_cub(vectors.arrays(), stream));
                        } else if (tuned) {
                          kernels::add_tuned(vectors.arrays(), stream);
                        } else {
                          kernels::add_plain(vectors.arrays(), 256, stream);
                        }
                      };
                      trial.bytes_moved(vectors.bytes());
                      trial.measure({.launch = launch, .cold_cache = trial.is("cache", "cold")});
                      trial.verify(vectors.verdict());
                    }};

template <class T>
void measure_staging(Trial& trial) {
  const Staging<T> staging{trial.param<std::size_t>("n"), trial.seed()};
  trial.bytes_moved(2 * staging.input.bytes());
  trial.measure({.launch = [&](cudaStream_t stream) { staging.launch(stream); },
                 .cold_cache = trial.is("cache", "cold")});
  trial.verify(staging.verdict());
}

const Benchmark types{
    {.name = "kernel/types",
     .question = "How does the element type change a kernel that stages through shared memory?",
     .axes = {choices("type", "bool,schar,uchar,short,ushort,int,uint,long,ulong,float,double"),
              numbers("n", "4Mi").within(1, max_elements),
              choices("cache", "warm,cold").quick("warm")}},
    [](Trial& trial) {
      static const std::map<std::string, void (*)(Trial&)> by_name{
          {"bool", measure_staging<bool>},
          {"schar", measure_staging<signed char>},
          {"uchar", measure_staging<unsigned char>},
          {"short", measure_staging<short>},
          {"ushort", measure_staging<unsigned short>},
          {"int", measure_staging<int>},
          {"uint", measure_staging<unsigned>},
          {"long", measure_staging<long>},
          {"ulong", measure_staging<unsigned long>},
          {"float", measure_staging<float>},
          {"double", measure_staging<double>}};
      by_name.at(trial.param<std::string>("type"))(trial);
    }};

}  // namespace
}  // namespace launchbench::suites

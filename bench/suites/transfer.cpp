// Moving data, and whether the trip to the GPU is worth it.
#include <algorithm>
#include <array>

#include "cuda/device_query.hpp"
#include "os/clock.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

// Poisoned, and good until the next call. The cases of a worker use the same pages in turn, since
// getting new ones would take longer than a large case is measured for.
unsigned char* pageable_bytes(std::size_t bytes) {
  static std::vector<unsigned char> kept;
  kept.assign(bytes, 0xFF);
  return kept.data();
}

// Host memory of either kind, poisoned. A case can have only one.
class HostBytes {
 public:
  HostBytes(std::size_t bytes, bool pinned)
      : pinned_{pinned ? bytes : 0}, data_{pinned ? pinned_.data() : pageable_bytes(bytes)} {}

  [[nodiscard]] unsigned char* data() const { return data_; }

 private:
  PinnedBuffer<unsigned char> pinned_;
  unsigned char* data_;
};

const Benchmark copy{
    {.name = "transfer/copy",
     .question = "How long does a copy take, by direction and kind of memory?",
     .axes = {choices("direction", "to_device,to_host,on_device"),
              choices("memory", "pageable,pinned,device"),
              numbers("bytes", "4,256,4Ki,64Ki,1Mi,16Mi,256Mi").quick("4,1Mi")},
     .timers = {Timer::host},
     .where =
         [](const Point& p) { return p.is("direction", "on_device") == p.is("memory", "device"); }},
    [](Trial& trial) {
      const auto bytes = trial.param<std::size_t>("bytes");
      const bool on_device = trial.is("direction", "on_device");
      const auto original = DeviceBuffer<unsigned char>::random(bytes, trial.seed());
      const DeviceBuffer<unsigned char> arrived{bytes};
      const HostBytes host{on_device ? 0 : bytes, trial.is("memory", "pinned")};
      const void* source = original.data();
      void* target = arrived.data();
      if (trial.is("direction", "to_device")) {
        LB_CHECK(cudaMemcpy(host.data(), source, bytes, cudaMemcpyDeviceToHost));
        source = host.data();
      } else if (!on_device) {
        target = host.data();
      }
      on_device ? trial.bytes_moved(2 * bytes) : trial.bytes_transferred(bytes);
      trial.measure([&](cudaStream_t stream) {
        LB_CHECK(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream));
      });
      if (target == host.data())
        LB_CHECK(cudaMemcpy(arrived.data(), target, bytes, cudaMemcpyDefault));
      trial.verify(matches(arrived, [seed = trial.seed()](std::size_t i) {
        return random_value<unsigned char>(seed, i);
      }));
    }};

// A pool of our own leaves the device's default pool as it was.
Owner<cudaMemPool_t, cudaMemPoolDestroy> make_pool(Trial& trial, bool keeps_memory) {
  if (device_attribute(cudaDevAttrMemoryPoolsSupported, trial.device()) == 0) {
    trial.skip("this GPU has no stream-ordered allocation");
  }
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, trial.device()};
  Owner<cudaMemPool_t, cudaMemPoolDestroy> pool;
  LB_CHECK(cudaMemPoolCreate(pool.out(), &properties));
  std::uint64_t threshold = keeps_memory ? ~std::uint64_t{0} : 0;
  LB_CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  return pool;
}

const Benchmark allocate{
    {.name = "transfer/allocate",
     .question = "What do allocating, freeing and a wait cost: by cudaMalloc, and in stream order "
                 "from a pool that releases or keeps its memory?",
     .axes = {choices("allocator", "malloc,pool_releasing,pool_keeping"),
              numbers("bytes", "4Ki,1Mi,16Mi,256Mi").quick("1Mi")},
     .timers = {Timer::host}},
    [](Trial& trial) {
      const auto bytes = trial.param<std::size_t>("bytes");
      const bool ordered = !trial.is("allocator", "malloc");
      Owner<cudaMemPool_t, cudaMemPoolDestroy> pool;
      if (ordered) pool = make_pool(trial, trial.is("allocator", "pool_keeping"));
      unsigned char* readback = nullptr;
      const auto allocate_and_free = [&](cudaStream_t stream) {
        void* memory = nullptr;
        LB_CHECK(ordered ? cudaMallocFromPoolAsync(&memory, bytes, pool, stream)
                         : cudaMalloc(&memory, bytes));
        if (readback != nullptr) {
          void* last_byte = static_cast<std::byte*>(memory) + bytes - 1;
          LB_CHECK(cudaMemsetAsync(last_byte, 42, 1, stream));
          LB_CHECK(cudaMemcpyAsync(readback, last_byte, 1, cudaMemcpyDeviceToHost, stream));
        }
        LB_CHECK(ordered ? cudaFreeAsync(memory, stream) : cudaFree(memory));
      };
      trial.measure(allocate_and_free);
      unsigned char written = 0;
      readback = &written;
      allocate_and_free(trial.stream());
      LB_CHECK(cudaStreamSynchronize(trial.stream()));
      trial.verify(written == 42, "the last byte of the allocation did not keep its value");
    }};

Axis pipeline_sizes() {
  return numbers("n", "1Ki,16Ki,64Ki,256Ki,1Mi,4Mi,16Mi").within(1, 1LL << 32).quick("1Ki,1Mi");
}

// The inputs and the poisoned output of an add, in host memory.
class HostAdd {
 public:
  HostAdd(const Trial& trial, bool pinned)
      : count_{trial.param<std::size_t>("n")},
        seed_{trial.seed()},
        memory_{3 * count_ * sizeof(float), pinned},
        values_{reinterpret_cast<float*>(memory_.data())} {
    fill_addends(values_, values_ + count_, count_, seed_);
  }

  [[nodiscard]] kernels::Add arrays() const { return laid_out_at(values_); }
  /// The same three arrays, one after another from `base`.
  [[nodiscard]] kernels::Add laid_out_at(float* base) const {
    return {base, base + count_, base + 2 * count_, count_};
  }
  [[nodiscard]] Verdict verdict() const { return is_sum_of_addends(arrays().sum, count_, seed_); }

 private:
  std::size_t count_;
  std::uint64_t seed_;
  HostBytes memory_;
  float* values_;
};

// Runs the pipeline as a first CUDA program does, and gives the time at the end of each phase.
std::array<Clock::time_point, 6> run_pipeline(const HostAdd& add, cudaStream_t stream) {
  const kernels::Add host = add.arrays();
  const std::size_t bytes = host.count * sizeof(float);
  std::array<Clock::time_point, 6> marks{Clock::now()};
  Owner<void*, cudaFree> memory;
  LB_CHECK(cudaMalloc(memory.out(), 3 * bytes));
  marks[1] = Clock::now();
  // Both inputs travel in one copy. From pageable memory it returns before the data has arrived.
  LB_CHECK(cudaMemcpy(memory, host.left, 2 * bytes, cudaMemcpyHostToDevice));
  LB_CHECK(cudaDeviceSynchronize());
  marks[2] = Clock::now();
  const kernels::Add device = add.laid_out_at(static_cast<float*>(memory.get()));
  kernels::add_plain(device, 256, stream);
  LB_CHECK(cudaDeviceSynchronize());
  marks[3] = Clock::now();
  LB_CHECK(cudaMemcpy(host.sum, device.sum, bytes, cudaMemcpyDeviceToHost));
  marks[4] = Clock::now();
  LB_CHECK(cudaFree(memory.release()));
  marks[5] = Clock::now();
  return marks;
}

const Benchmark pipeline{
    {.name = "transfer/pipeline",
     .question = "Where does the time of a whole GPU add from pageable memory go, and when does "
                 "it beat one CPU core?",
     .axes = {choices("phase", "allocate,copy_in,add,copy_out,free,total,cpu"), pipeline_sizes()},
     .timers = {Timer::host}},
    [](Trial& trial) {
      const HostAdd add{trial, false};
      constexpr std::array phases{"allocate", "copy_in", "add", "copy_out", "free"};
      const auto phase = static_cast<std::size_t>(
          std::ranges::find(phases, trial.param<std::string>("phase")) - phases.begin());
      if (trial.is("phase", "cpu")) {
        trial.measure([&] { kernels::add_on_host(add.arrays()); });
      } else {
        trial.measure_samples([&] {
          const auto marks = run_pipeline(add, trial.stream());
          return phase < phases.size() ? ns_between(marks.at(phase), marks.at(phase + 1))
                                       : ns_between(marks.front(), marks.back());
        });
      }
      trial.verify(add.verdict());
    }};

void enqueue_slice(const kernels::Add& host, const kernels::Add& device, std::size_t first,
                   std::size_t count, cudaStream_t stream) {
  if (count == 0) return;
  const auto move = [&](const float* target, const float* source) {
    LB_CHECK(cudaMemcpyAsync(const_cast<float*>(target) + first, source + first,
                             count * sizeof(float), cudaMemcpyDefault, stream));
  };
  move(device.left, host.left);
  move(device.right, host.right);
  kernels::add_plain({device.left + first, device.right + first, device.sum + first, count}, 256,
                     stream);
  move(host.sum, device.sum);
}

const Benchmark overlap{
    {.name = "transfer/overlap",
     .question = "With pinned memory and buffers kept, what does overlapping the copies and the "
                 "add in four slices gain?",
     .axes = {choices("schedule", "serial,streams,graph"), pipeline_sizes()},
     .timers = {Timer::host},
     .needs = Needs::own_worker},
    [](Trial& trial) {
      const HostAdd add{trial, true};
      const std::size_t count = add.arrays().count;
      const DeviceBuffer<float> buffer{3 * count};
      const auto lanes = make_streams(trial.is("schedule", "serial") ? 0 : 3);
      const Event junction = make_event(cudaEventDisableTiming);
      const StreamCall enqueue = [&](cudaStream_t origin) {
        const std::size_t slices = lanes.size() + 1;
        if (!lanes.empty()) LB_CHECK(cudaEventRecord(junction, origin));
        for (const Stream& lane : lanes) LB_CHECK(cudaStreamWaitEvent(lane, junction));
        for (std::size_t slice = 0; slice < slices; ++slice) {
          const std::size_t first = count * slice / slices;
          enqueue_slice(add.arrays(), add.laid_out_at(buffer.data()), first,
                        count * (slice + 1) / slices - first,
                        slice == 0 ? origin : lanes[slice - 1]);
        }
        for (const Stream& lane : lanes) {
          LB_CHECK(cudaEventRecord(junction, lane));
          LB_CHECK(cudaStreamWaitEvent(origin, junction));
        }
      };
      trial.bytes_transferred(buffer.bytes());
      if (trial.is("schedule", "graph")) {
        const GraphExec graph = instantiate(capture(trial.stream(), enqueue));
        trial.measure([&](cudaStream_t stream) { LB_CHECK(cudaGraphLaunch(graph, stream)); });
      } else {
        trial.measure(enqueue);
      }
      trial.verify(add.verdict());
    }};

}  // namespace
}  // namespace launchbench::suites

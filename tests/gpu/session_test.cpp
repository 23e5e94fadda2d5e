// Session on a real GPU. CUPTI's state is that of the process, so each test gets its own.
#include "launchbench/session.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <future>

#include "cupti/library.hpp"
#include "cupti/recorder.hpp"
#include "kernels/spin.hpp"
#include "os/clock.hpp"
#include "tests/fixtures/pretend/peak_memory.hpp"

namespace launchbench {
namespace {

constexpr std::uint64_t length_ns = 20'000;

void spin(cudaStream_t stream) {
  kernels::spin(length_ns, nullptr, stream);
}

void expect_true_kernel_time(const Measurement& measurement) {
  EXPECT_EQ(measurement.timer, Timer::kernel) << measurement.note;
  EXPECT_NEAR(measurement.median_ns, length_ns + 1000, 1500);
}

void expect_fallback(const Measurement& measurement) {
  EXPECT_NE(measurement.timer, Timer::kernel);
  EXPECT_TRUE(measurement.warnings.contains(Warning::no_cupti));
  EXPECT_NE(measurement.note.find("is using CUPTI"), std::string::npos) << measurement.note;
  EXPECT_NEAR(measurement.median_ns, length_ns + 3000, 5000);
}

// Another client of CUPTI, with a clock of its own as PyTorch's profiler has.
class OtherClient {
 public:
  explicit OtherClient(bool subscribes) {
    if (subscribes) LB_CUPTI(cuptiSubscribe, &subscriber_, ignore_call, nullptr);
    LB_CUPTI(cuptiActivityRegisterTimestampCallback, fast_clock);
    LB_CUPTI(cuptiActivityRegisterCallbacks, lend, count);
    LB_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  }

  static void stop_recording() {
    LB_CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    LB_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }

  void stop() {
    stop_recording();
    if (subscriber_ != nullptr) LB_CUPTI(cuptiUnsubscribe, subscriber_);
  }

  static int kernels_seen_of(int launches) {
    LB_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    seen = 0;
    for (int i = 0; i < launches; ++i) spin(nullptr);
    LB_CHECK(cudaDeviceSynchronize());
    LB_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return seen;
  }

 private:
  static constexpr std::size_t buffer_bytes = 1U << 20U;

  static void CUPTIAPI ignore_call(void* /*user*/, CUpti_CallbackDomain /*domain*/,
                                   CUpti_CallbackId /*id*/, const void* /*data*/) {}
  static std::uint64_t CUPTIAPI fast_clock() {
    return 2 * static_cast<std::uint64_t>(posix_clock_ns(CLOCK_MONOTONIC));
  }
  static void CUPTIAPI lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most) {
    *buffer = new std::uint8_t[buffer_bytes];
    *size = buffer_bytes;
    *most = 0;
  }
  static void CUPTIAPI count(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                             std::size_t /*size*/, std::size_t valid) {
    CUpti_Activity* record = nullptr;
    while (LB_CUPTI_STATUS(cuptiActivityGetNextRecord, buffer, valid, &record) == CUPTI_SUCCESS)
      ++seen;
    delete[] buffer;
  }

  static inline std::atomic<int> seen{0};
  CUpti_SubscriberHandle subscriber_{nullptr};
};

TEST(Session, GivesAnIntervalAroundItsSamples) {
  const Measurement measurement = Session{}.measure(spin);
  expect_true_kernel_time(measurement);
  EXPECT_LT(measurement.ci_low_ns, measurement.median_ns);
  EXPECT_GT(measurement.ci_high_ns, measurement.median_ns);
  EXPECT_GE(measurement.samples_ns.size(), 30);
  EXPECT_GT(measurement.calls, measurement.samples_ns.size());
}

TEST(Session, UsesTheCallersStream) {
  const Stream own = make_stream();
  for (cudaStream_t stream : std::array<cudaStream_t, 2>{own, nullptr}) {
    Session session{stream};
    for (const Timer timer : {Timer::kernel, Timer::event, Timer::host}) {
      const auto launch = [&](cudaStream_t given) {
        ASSERT_EQ(given, stream);
        spin(given);
      };
      EXPECT_GT(session.measure(launch, {.timer = timer}).median_ns, length_ns);
    }
  }
}

TEST(Session, StartsCuptiOnlyForTheKernelTimer) {
  Session session;
  EXPECT_FALSE(
      session.measure(spin, {.timer = Timer::host}).warnings.contains(Warning::cupti_overhead));
  EXPECT_FALSE(SharedLibrary::is_loaded("libcupti.so." + std::to_string(CUDART_VERSION / 1000)));
  session.measure(spin);
  EXPECT_TRUE(
      session.measure(spin, {.timer = Timer::host}).warnings.contains(Warning::cupti_overhead));
}

TEST(Session, WorksAfterAndBesideAnother) {
  expect_true_kernel_time(Session{}.measure(spin));
  Session first;
  auto from_thread = std::async(std::launch::async, [] { return Session{}.measure(spin); });
  expect_true_kernel_time(from_thread.get());
  expect_true_kernel_time(first.measure(spin));
}

TEST(Session, SeesAGraphThatWasMadeBeforeIt) {
  const Stream stream = make_stream();
  const GraphExec graph = instantiate(capture(stream, spin));
  LB_CHECK(cudaGraphLaunch(graph, stream));
  Session session{stream};
  for (int i = 0; i < 2; ++i) {
    expect_true_kernel_time(
        session.measure([&](cudaStream_t on) { LB_CHECK(cudaGraphLaunch(graph, on)); }));
  }
}

TEST(Session, MeasuresAgainAfterAnError) {
  Session session;
  int calls = 0;
  const auto throws_late = [&](cudaStream_t stream) {
    spin(stream);
    if (++calls > 55) LB_CHECK(cudaSetDevice(-1));
  };
  EXPECT_THROW(session.measure(throws_late, {.samples = 100}), CudaError);
  EXPECT_THROW(session.measure([](cudaStream_t) {}), std::runtime_error);
  EXPECT_THROW(session.measure([&](cudaStream_t) { session.measure(spin); }), std::logic_error);
  expect_true_kernel_time(session.measure(spin));
}

TEST(Session, RefusesDuringACaptureAndLeavesThatAlone) {
  const Stream stream = make_stream();
  Session session{stream};
  const Graph graph = capture(stream, [&](cudaStream_t captured) {
    EXPECT_THROW(session.measure(spin), std::logic_error);
    EXPECT_THROW(Session{captured}, std::logic_error);
    EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
    spin(captured);
  });
  EXPECT_NO_THROW(instantiate(graph));
  expect_true_kernel_time(session.measure(spin));
}

TEST(Session, LeavesNoErrorAfterACaptureThatItCouldNotSee) {
  Session session;
  const Stream stream = make_stream(cudaStreamNonBlocking);
  for (const bool makes_a_session : {false, true}) {
    LB_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_ANY_THROW(makes_a_session ? Session{}.measure(spin) : session.measure(spin));
    EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
    Graph spoilt;
    static_cast<void>(cudaStreamEndCapture(stream, spoilt.out()));
    static_cast<void>(cudaGetLastError());
  }
}

void share_with_another_client(bool subscribes) {
  Session session;
  expect_true_kernel_time(session.measure(spin));
  OtherClient other{subscribes};
  EXPECT_EQ(OtherClient::kernels_seen_of(3), 3);
  expect_fallback(session.measure(spin));
  expect_fallback(Session{nullptr}.measure(spin));
  EXPECT_EQ(OtherClient::kernels_seen_of(3), 3);
  other.stop();
  expect_true_kernel_time(session.measure(spin));
}

TEST(Session, TakesTurnsWithASubscriber) {
  share_with_another_client(true);
}

TEST(Session, TakesTurnsWithAClientThatOnlyRecords) {
  share_with_another_client(false);
}

TEST(Session, ReadsTrulyAfterAClientWithItsOwnClock) {
  LB_CHECK(cudaFree(nullptr));
  OtherClient other{true};
  EXPECT_EQ(OtherClient::kernels_seen_of(3), 3);
  other.stop();
  expect_true_kernel_time(Session{}.measure(spin));
}

TEST(Session, ReadsTrulyBesideASubscriberThatHasStoppedRecording) {
  Session session;
  const OtherClient other{true};
  EXPECT_THROW(cupti::Recorder::share(true), cupti::Unavailable);
  OtherClient::stop_recording();
  expect_fallback(session.measure(spin));
  const auto recorder = cupti::Recorder::share(true);
  expect_true_kernel_time(session.measure({.launch = spin, .prepare = spin}));
}

TEST(Session, HoldsNoMoreMemoryAsTheProcessGoesOn) {
  Session session;
  const auto work_for_a_while = [&] {
    for (int round = 0; round < 50; ++round) {
      session.measure(spin, {.samples = 10});
      for (int i = 0; i < 3000; ++i) kernels::spin(0, nullptr, session.stream());
    }
  };
  work_for_a_while();
  const long before_kib = peak_memory_kib();
  ASSERT_GT(before_kib, 0);
  work_for_a_while();
  EXPECT_LT(peak_memory_kib() - before_kib, 3 * 1024);
}

}  // namespace
}  // namespace launchbench

#include "inject/swap/swapper.hpp"

#include <atomic>
#include <mutex>
#include <shared_mutex>

#include "inject/capture/attributes.hpp"
#include "inject/capture/known_code.hpp"
#include "inject/capture/module_feed.hpp"
#include "inject/driver.hpp"
#include "inject/swap/matching.hpp"
#include "inject/swap/reporting_tool.hpp"
#include "inject/swap/swapping.hpp"
#include "os/elf_file.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

constexpr std::chrono::milliseconds longest_wait_for_other_threads{100};

class Swapper : public ReportingTool {
 public:
  explicit Swapper(swap_format::SwapOrders orders)
      : ReportingTool{orders.work},
        orders_{std::move(orders)},
        code_{folder_},
        swapping_{orders_, report_, [this](const auto& work) { return run_alone(work); }} {
    report_.counts.resize(orders_.swaps.size());
    for (const swap_format::Swap& swap : orders_.swaps) unseen_.insert(swap.symbol);
    save_report();
  }

  void note_module(std::string_view cubin) {
    if (follows_code_ && has_tool()) code_.note_module(cubin);
  }

  void on_call(DriverCall& call) override {
    const Role role = call.role();
    if (role != Role::poll) ++calls_;
    if (role == Role::launch) on_launch(call);
    if (call.status()) return;
    if (role == Role::wait || role == Role::copy) {
      make_what_may_wait(call);
    } else if (role == Role::launch || role == Role::launch_graph || role == Role::fill) {
      const std::shared_lock lock{queueing_};
      call.make();
      if (role == Role::launch_graph) replays_graphs_ = true;
    } else {
      follow(call);
    }
  }

  void on_failure(const std::string& cause) override {
    stop_following_code();
    ReportingTool::on_failure(cause);
  }

 private:
  struct Kernel {
    std::string symbol{};
    std::optional<std::uint64_t> code_checksum{};
    Shape required_cluster{};
    MatchingKernel matching{};
  };

  // Each microsecond that a launch spends here lessens the gain of a launch-bound step. So a thread
  // remembers its latest kernels, which takes no lock.
  struct Recent {
    CUfunction handle;
    std::uint64_t unloadings;
    CUcontext context;
    Kernel* kernel;
    bool is_in_the_first_context;
  };

  void complete_report() final { report_.replays_graphs = replays_graphs_; }

  // A replacement that one process has found wrong stops in all.
  void share_any_mismatch() {
    const fs::path file = fs::path{orders_.work} / swap_format::stop_file;
    std::error_code ignored;
    is_stopped_ = !report_.mismatch.empty() || fs::exists(file, ignored);
    if (is_stopped_) create_file(file);
  }

  bool run_alone(const std::function<void()>& work) {
    const std::unique_lock lock{queueing_, longest_wait_for_other_threads};
    if (lock) work();
    return lock.owns_lock();
  }

  void stop_following_code() {
    follows_code_ = false;
    stop_module_feed();
  }

  void make_what_may_wait(DriverCall& call) {
    const bool is_a_copy = call.role() == Role::copy;
    std::shared_lock queueing{queueing_, std::defer_lock};
    if (is_a_copy) queueing.lock();
    const std::int64_t start_ns = monotonic_ns();
    call.make();
    if (is_a_copy) queueing.unlock();
    if (!is_a_copy || !call.name().ends_with("Async")) ++waits_;
    waited_ns_ += monotonic_ns() - start_ns;
    if (!is_a_copy || !has_variables_) return;
    const bool names_its_target = !call.name().starts_with("cuMemcpy2D") &&
                                  !call.name().starts_with("cuMemcpy3D") &&
                                  !call.name().starts_with("cuMemcpyBatch");
    const std::scoped_lock lock{mutex_, kernels_mutex_};
    for (auto& [key, kernel] : kernels_) {
      if (!kernel) continue;
      for (auto& [index, replacement] : kernel->matching.replacements)
        replacement.note_a_copy_to(names_its_target ? call.argument<std::uint64_t>(0) : 0);
    }
  }

  void follow(DriverCall& call) {
    const Role role = call.role();
    if (role == Role::take_cupti && follows_code_) {
      throw std::runtime_error{
          "the program started a profiler before it had launched the kernel, and CUPTI serves one "
          "client"};
    }
    if (role == Role::load_module && follows_code_) code_.load(call);
    if (role == Role::begin_capture && call.make()) ++open_graphs_;
    if (role == Role::end_capture && open_graphs_ > 0) {
      call.make();
      --open_graphs_;
    }
    if (role == Role::unload_code || role == Role::end_context) {
      code_.forget_kernels();
      ++unloadings_;
    }
  }

  // Null for a kernel that no swap is for.
  std::shared_ptr<Kernel> kernel_of(CUfunction handle, CUcontext context) {
    std::unique_lock lock{kernels_mutex_};
    const auto known = kernels_.find({context, handle});
    const bool may_be_another = checked_at_unloading_[handle] != unloadings_;
    if (known != kernels_.end() && !may_be_another) return known->second;
    const std::shared_ptr<Kernel> before = known != kernels_.end() ? known->second : nullptr;
    checked_at_unloading_[handle] = unloadings_;
    lock.unlock();
    std::shared_ptr<Kernel> kernel = identify(handle, before);
    lock.lock();
    // Another thread may still remember the one that this replaces.
    if (before && before != kernel) replaced_.push_back(before);
    std::shared_ptr<Kernel>& stored = kernels_[{context, handle}];
    // Or have found this one meanwhile.
    if (stored == before) stored = std::move(kernel);
    return stored;
  }

  std::shared_ptr<Kernel> identify(CUfunction handle, const std::shared_ptr<Kernel>& before) {
    const std::string symbol = kernel_symbol(handle);
    if (follows_code_) code_.note_kernel(handle, symbol);
    if (std::ranges::count(orders_.swaps, symbol, &swap_format::Swap::symbol) == 0) return nullptr;
    const CaptureSafety safety;
    CUfunction function = loaded_function(handle);
    if (before && before->symbol == symbol && before->matching.function == function) return before;
    auto kernel =
        std::make_shared<Kernel>(Kernel{.symbol = symbol,
                                        .required_cluster = required_cluster_of(function),
                                        .matching = {function, parameter_places(handle)}});
    if (!follows_code_) return kernel;
    CUmodule module = nullptr;
    LB_DRIVER(cuFuncGetModule, &module, function);
    const std::string cubin = code_.modules().cubin_of(module, symbol);
    kernel->code_checksum = capture_format::checksum_of(ElfFile{cubin}.code_of(symbol));
    note_seen(*kernel);
    return kernel;
  }

  // CUPTI slows the program, so it goes once every captured kernel has been found.
  void note_seen(const Kernel& kernel) {
    std::unique_lock lock{kernels_mutex_};
    if (std::ranges::count(orders_.swaps, kernel.code_checksum, &swap_format::Swap::code_checksum))
      unseen_.erase(kernel.symbol);
    const bool has_found_all = unseen_.empty();
    lock.unlock();
    if (has_found_all) stop_following_code();
  }

  // The replacements and the trial's events belong to it.
  bool is_in_the_first_context() {
    CUcontext context = nullptr;
    unsigned long long id = 0;
    LB_DRIVER(cuCtxGetCurrent, &context);
    LB_DRIVER(cuCtxGetId, context, &id);
    if (!first_context_id_) first_context_id_ = id;
    return first_context_id_ == id;
  }

  Recent& recent(CUfunction handle) {
    constexpr std::size_t places = 256;
    thread_local std::array<Recent, places> own{};
    Recent& place = own[timeline::mixed(0, std::bit_cast<std::uint64_t>(handle)) % places];
    const std::uint64_t unloadings = unloadings_;
    const bool is_known = place.handle == handle && place.unloadings == unloadings;
    // A kernel that no swap is for is that in every context.
    if (is_known && place.kernel == nullptr) return place;
    CUcontext context = nullptr;
    LB_DRIVER(cuCtxGetCurrent, &context);
    if (!is_known || place.context != context)
      place = {handle, unloadings, context, kernel_of(handle, context).get(), false};
    return place;
  }

  void on_launch(DriverCall& call) {
    const std::optional<LaunchCall> given = launch_of(call);
    if (!given) return;
    const LaunchCall& launch = *given;
    Recent& known = recent(launch.function);
    Kernel* const kernel = known.kernel;
    if (kernel == nullptr) return;
    const std::scoped_lock lock{mutex_};
    if (is_stopped_) return;
    std::optional<std::pair<std::size_t, std::string>> unlike;
    for (std::size_t index = 0; index < orders_.swaps.size(); ++index) {
      const swap_format::Swap& swap = orders_.swaps[index];
      if (swap.symbol != kernel->symbol) continue;
      std::string difference = kernel->code_checksum == swap.code_checksum
                                   ? matchers_[index].difference_from(
                                         launch, kernel->matching.places, kernel->required_cluster)
                                   : "have other code, as after a rebuild";
      if (difference.empty() && !known.is_in_the_first_context) {
        known.is_in_the_first_context = is_in_the_first_context();
        if (!known.is_in_the_first_context) difference = "run on another GPU, or after a reset";
      }
      if (difference.empty()) return on_match(call, launch, index, kernel->matching);
      if (!unlike) unlike = {index, std::move(difference)};
    }
    if (unlike && report_.counts[unlike->first].passed[unlike->second]++ == 0) save_report();
  }

  void on_match(DriverCall& call, const LaunchCall& launch, std::size_t swap,
                MatchingKernel& kernel) {
    const Progress progress{calls_, waits_, waited_ns_, open_graphs_ > 0};
    const bool may_save = swapping_.on_match(call, launch, swap, kernel, progress);
    const bool is_due = may_save && is_a_report_due();
    if (is_due || !report_.mismatch.empty() || report_.counts[swap].matched == 1) {
      save_report();
      share_any_mismatch();
    }
  }

  swap_format::SwapOrders orders_;
  bool has_variables_{std::ranges::any_of(orders_.swaps, [](const swap_format::Swap& swap) {
    return std::ranges::any_of(swap.replacements,
                               &swap_format::Replacement::has_copies_of_variables);
  })};
  KnownCode code_;
  std::atomic<bool> follows_code_{true};
  std::atomic<bool> replays_graphs_{false};
  std::atomic<int> open_graphs_{0};
  std::atomic<std::uint64_t> unloadings_{0};
  std::atomic<std::uint64_t> calls_{0};
  std::atomic<std::uint64_t> waits_{0};
  std::atomic<std::int64_t> waited_ns_{0};
  // Whoever gives the GPU work shares it, and a check has it alone.
  std::shared_timed_mutex queueing_;

  std::mutex kernels_mutex_;
  std::map<std::pair<CUcontext, CUfunction>, std::shared_ptr<Kernel>> kernels_;
  std::vector<std::shared_ptr<Kernel>> replaced_;
  std::map<CUfunction, std::uint64_t> checked_at_unloading_;
  std::set<std::string> unseen_;

  // These are under mutex_.
  std::vector<LaunchMatcher> matchers_{orders_.swaps.begin(), orders_.swaps.end()};
  Swapping swapping_;
  std::optional<unsigned long long> first_context_id_;
  bool is_stopped_{false};
};

Swapper* swapper = nullptr;

}  // namespace

void start_swapping(const swap_format::SwapOrders& orders) {
  swapper = new Swapper{orders};
  try {
    show_calls_to(*swapper);
    start_module_feed(orders.cupti, [](std::string_view cubin) { swapper->note_module(cubin); });
  } catch (const std::runtime_error& error) {
    stop_showing_calls();
    swapper->on_failure(error.what());
  }
}

}  // namespace launchbench::inject

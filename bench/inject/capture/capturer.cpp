#include "inject/capture/capturer.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <mutex>

#include "base/kernel_name.hpp"
#include "base/pattern.hpp"
#include "inject/capture/known_code.hpp"
#include "inject/capture/launch_times.hpp"
#include "inject/capture/module_feed.hpp"
#include "inject/capture/snapshot.hpp"
#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

constexpr std::size_t most_kernels_listed = 500;
// This many matching launches on either side of the captured one may be timed.
constexpr std::uint64_t neighbours = 32;
// A first launch is slower than the rest, so fewer would not give a median.
constexpr std::size_t fewest_usual_times = 3;
constexpr std::size_t enough_usual_times = 5;
constexpr Likeness captured_itself = 0;

// The manifest goes last, so a folder that has one is complete.
void move_capture(const fs::path& from, const fs::path& out) {
  const std::array files{capture_format::code_file, capture_format::before_file,
                         capture_format::after_file, capture_format::manifest_file};
  // --out may be the folder in which the program works.
  for (const std::string file : files) {
    if (fs::exists(out / file))
      throw std::runtime_error{"the program has put its own " + file + " into --out"};
  }
  try {
    for (const char* file : files) fs::rename(from / file, out / file);
  } catch (const fs::filesystem_error&) {
    std::error_code ignored;
    for (const char* file : files) fs::remove(out / file, ignored);
    throw;
  }
}

class Capturer : public Tool {
 public:
  explicit Capturer(capture_format::CaptureOrders orders)
      : orders_{std::move(orders)},
        folder_{new_folder_in(orders_.work)},
        pattern_{orders_.kernel},
        code_{folder_} {
    save_report();
  }

  void note_module(std::string_view cubin) {
    if (!is_done_ && has_tool()) code_.note_module(cubin);
  }

  void on_call(DriverCall& call) override {
    if (is_done_ && !wants_times_) return;
    if (call.role() == Role::take_cupti && !is_done_) {
      on_failure("the program started a profiler of its own, and CUPTI serves one client");
    } else if (call.role() == Role::launch) {
      if (const auto launch = launch_of(call)) on_launch(call, *launch);
    } else if (call.role() == Role::load_module) {
      code_.load(call);
    } else if (call.role() == Role::end_context) {
      times_.end_context(call);
      code_.forget_kernels();
    } else {
      note_outcome(call, call.make());
    }
    if (wants_times_) save_usual_time();
  }

  // Any failure is the end of capturing, and its cause is left for the command to print.
  void on_failure(const std::string& cause) override {
    stop_module_feed();
    wants_times_ = false;
    const std::scoped_lock lock{mutex_};
    if (is_done_.exchange(true)) return;
    report_.refusal = cause;
    std::error_code ignored;
    fs::remove_all(folder_ / "capture", ignored);
    save_report();
  }

  void on_exit() override {
    const std::unique_lock lock{mutex_, longest_wait_at_exit};
    if (lock && !is_done_) save_report();
  }

 private:
  void save_report() const {
    try {
      replace_file(folder_ / capture_format::search_report_file, capture_format::text_of(report_));
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the command misses it.
    }
  }

  bool is_wanted(const std::string& symbol) {
    if (const auto known = wanted_.find(symbol); known != wanted_.end()) return known->second;
    if (report_.kernels.size() < most_kernels_listed) {
      report_.kernels.push_back(symbol);
      save_report();
    }
    // The types of its parameters are left out, so that "float" does not match every kernel.
    const std::string name = name_without_parameters(symbol);
    return wanted_[symbol] = pattern_.is_found_in(name) || orders_.kernel == symbol;
  }

  // Counts it, if it is a launch of a wanted kernel that runs now.
  bool is_a_match(const std::string& symbol, const LaunchCall& launch) {
    if (symbol.empty() || !is_wanted(symbol)) return false;
    if (open_graphs_ > 0 && is_being_captured(launch.stream)) {
      if (!std::exchange(report_.matches_in_a_graph, true)) save_report();
      return false;
    }
    if (std::has_single_bit(++report_.matches)) save_report();
    return true;
  }

  void on_launch(DriverCall& call, const LaunchCall& launch) {
    const std::string symbol = kernel_symbol(launch.function);
    const bool is_first = !is_done_ && code_.note_kernel(launch.function, symbol);
    std::unique_lock lock{mutex_};
    if (!is_a_match(symbol, launch)) return;
    const std::uint64_t number = report_.matches - 1;
    if (number == orders_.skip) {
      // Other threads' launches wait from before this one until after it.
      if (!is_done_) capture(call, launch, symbol, is_first);
      lock.unlock();
      stop_module_feed();
      return;
    }
    if (number > orders_.skip + neighbours) wants_times_ = false;
    const bool is_near = is_done_ ? wants_times_.load() : number + neighbours >= orders_.skip;
    if (!is_near || open_graphs_ > 0) return;
    lock.unlock();
    times_.time(call, launch.stream, likeness_of(launch));
  }

  void capture(DriverCall& call, const LaunchCall& launch, const std::string& symbol,
               bool is_first) {
    if (open_graphs_ > 0)
      throw std::runtime_error{
          "another stream was building a graph, which a wait would break; try another --skip"};
    // The first process to get here has the capture.
    is_done_ = !fs::create_directory(fs::path{orders_.work} / "claimed");
    if (is_done_) return;
    report_.refusal = "the program ended while it was being captured";
    save_report();
    fs::create_directory(folder_ / "capture");
    loaded_function(launch.function);
    Snapshot snapshot{folder_ / "capture", symbol, launch, code_.modules(), textures_, orders_};
    likeness_ = likeness_of(launch);
    if (!times_.time(call, launch.stream, captured_itself))
      throw std::runtime_error{"the driver refused that launch"};
    captured_ = std::move(snapshot).finish();
    // A kernel's first launch may also bring its code to the GPU.
    const std::vector<double> own_ns = times_.ns_under(captured_itself);
    if (!is_first && !own_ns.empty()) captured_.own_ns = own_ns.front();
    wants_times_ = true;
    take_usual_time();
    write_manifest();
    move_capture(folder_ / "capture", orders_.out);
    is_done_ = true;
  }

  void write_manifest() const {
    replace_file(folder_ / "capture" / capture_format::manifest_file,
                 capture_format::manifest_of(captured_));
  }

  // False if that has not changed.
  bool take_usual_time() {
    std::vector<double> times_ns = times_.ns_under(likeness_);
    if (times_ns.size() >= enough_usual_times) wants_times_ = false;
    if (times_ns.size() < fewest_usual_times) return false;
    std::ranges::sort(times_ns);
    const double median_ns = times_ns[(times_ns.size() - 1) / 2];
    return std::exchange(captured_.usual_ns, median_ns) != median_ns;
  }

  void save_usual_time() {
    const std::scoped_lock lock{mutex_};
    if (!is_done_ || !take_usual_time()) return;
    write_manifest();
    fs::rename(folder_ / "capture" / capture_format::manifest_file,
               fs::path{orders_.out} / capture_format::manifest_file);
  }

  void note_outcome(const DriverCall& call, bool has_succeeded) {
    const Role role = call.role();
    if (role == Role::unload_code) code_.forget_kernels();
    const std::scoped_lock lock{mutex_};
    if (role == Role::end_capture) open_graphs_ = std::max(0, open_graphs_ - 1);
    if (!has_succeeded) return;
    if (role == Role::begin_capture) ++open_graphs_;
    if (role == Role::launch_graph && !std::exchange(report_.replays_graphs, true)) save_report();
    if (role == Role::make_texture) textures_.insert(*call.argument<CUtexObject*>(0));
    if (role == Role::destroy_texture) textures_.erase(call.argument<CUtexObject>(0));
  }

  capture_format::CaptureOrders orders_;
  fs::path folder_;
  Pattern pattern_;
  std::atomic<bool> is_done_{false};
  std::atomic<bool> wants_times_{false};  // Of launches after the captured one.
  LaunchTimes times_;

  KnownCode code_;

  std::timed_mutex mutex_;  // For the rest.
  std::map<std::string, bool> wanted_;
  capture_format::SearchReport report_;
  std::set<std::uint64_t> textures_;
  int open_graphs_{0};
  capture_format::Capture captured_;
  Likeness likeness_{0};
};

Capturer* capturer = nullptr;

}  // namespace

void start_capturing(const capture_format::CaptureOrders& orders) {
  capturer = new Capturer{orders};
  try {
    show_calls_to(*capturer);
    start_module_feed(orders.cupti, [](std::string_view cubin) { capturer->note_module(cubin); });
  } catch (const std::runtime_error& error) {
    capturer->on_failure(error.what());
  }
}

}  // namespace launchbench::inject

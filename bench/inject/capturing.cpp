#include "inject/capturing.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <regex.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <mutex>

#include "inject/call_detail.hpp"
#include "inject/cupti_client.hpp"
#include "inject/handover.hpp"
#include "inject/snapshot.hpp"

namespace launchbench::inject {
namespace {

constexpr std::size_t most_kernels_listed = 500;

enum class Role : std::uint8_t {
  launch,
  replay,
  load,
  begin_graph,
  end_graph,
  make_texture,
  destroy_texture
};

std::optional<Role> role_of(std::string_view name) {
  if (kind_of_call(name) == record::CallKind::launch) return Role::launch;
  if (kind_of_call(name) == record::CallKind::graph) return Role::replay;
  if (name.starts_with("cuModuleLoad")) return Role::load;
  if (name.starts_with("cuStreamBeginCapture")) return Role::begin_graph;
  if (name.starts_with("cuStreamEndCapture")) return Role::end_graph;
  if (name == "cuTexObjectCreate" || name == "cuSurfObjectCreate") return Role::make_texture;
  if (name == "cuTexObjectDestroy" || name == "cuSurfObjectDestroy") return Role::destroy_texture;
  return std::nullopt;
}

// The types of its parameters are left out, so that "float" does not match every kernel.
std::string name_of(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free};
  std::string name = demangled != nullptr ? demangled.get() : symbol;
  for (int depth = 0; !name.empty() && (depth > 0 || name.back() == ')');) {
    depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
    name.pop_back();
    if (depth == 0) break;
  }
  return name.starts_with("void ") ? name.substr(5) : name;
}

fs::path new_folder_in(const std::string& work) {
  std::string path = work + "/XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::system_error{errno, std::generic_category()};
  return path;
}

bool is_going_into_a_graph(const LaunchCall& launch, std::string_view call_name) {
  const bool is_per_thread = launch.stream == nullptr && call_name.ends_with("_ptsz");
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own macro.
  LB_CALL(driver(), cuStreamIsCapturing, is_per_thread ? CU_STREAM_PER_THREAD : launch.stream,
          &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

class Capturer {
 public:
  explicit Capturer(record::CaptureOrders orders)
      : orders_{std::move(orders)}, folder_{new_folder_in(orders_.work)}, modules_{folder_} {
    if (regcomp(&pattern_, orders_.kernel.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
      throw std::invalid_argument{"--kernel"};
  }

  void listen(CUpti_CallbackFunc callback) {
    guarded([&] {
      save_sightings();
      subscriber_ = subscribe(orders_.cupti, callback);
      for (const auto& [id, name] : driver_calls()) {
        if (const auto role = role_of(name)) roles_[id] = *role;
      }
      for (const auto& [id, role] : roles_)
        LB_CUPTI(cuptiEnableCallback, 1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
      LB_CUPTI(cuptiEnableCallback, 1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
               CUPTI_CBID_RESOURCE_MODULE_LOADED);
    });
  }

  // The driver may hold a lock of its own here, so this one is never held over a call to it.
  void note_module(const CUpti_ResourceData& data) {
    if (is_done_) return;
    const auto& loaded = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    const std::scoped_lock lock{modules_mutex_};
    modules_.add({loaded.pCubin, loaded.cubinSize});
  }

  void note_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    guarded([&] {
      const Role role = roles_.at(id);
      if (call.callbackSite == CUPTI_API_EXIT) {
        after(role, call);
      } else if (role == Role::load) {
        const std::scoped_lock lock{modules_mutex_};
        *call.correlationData = modules_.count();
      } else if (role == Role::launch) {
        before_launch(launch_of(id, call.functionParams), call);
      }
    });
  }

  void give_cupti_back() {
    guarded([] { throw std::runtime_error{cupti_was_wanted}; });
    if (auto* const subscriber = subscriber_.exchange(nullptr))
      LB_CUPTI(cuptiUnsubscribe, subscriber);
  }

  void before_exit() {
    guarded([&] { save_sightings(); });
  }

  // In a forked child, the locks may be held for good.
  void fall_silent() {
    is_done_ = true;
    subscriber_ = nullptr;
  }

 private:
  // Any failure is the end of capturing, and its cause is left for the command to print.
  template <class Step>
  void guarded(const Step& step) {
    if (is_done_) return;
    const std::scoped_lock lock{mutex_};
    try {
      if (!is_done_) step();
    } catch (const std::exception& error) {
      is_done_ = true;
      sightings_.refusal = error.what();
      std::error_code ignored;
      fs::remove_all(folder_ / "capture", ignored);
      save_sightings();
    }
    // Other threads' launches wait from before the captured one until after it.
    if (is_done_ && held_.owns_lock()) held_.unlock();
  }

  void save_sightings() const {
    try {
      replace_file(folder_ / record::sightings_file, record::text_of(sightings_));
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): nobody can be told.
    }
  }

  bool is_wanted(const char* symbol) {
    if (const auto known = wanted_.find(symbol); known != wanted_.end()) return known->second;
    if (sightings_.kernels.size() < most_kernels_listed) {
      sightings_.kernels.emplace_back(symbol);
      save_sightings();
    }
    const auto matches = [&](const std::string& text) {
      return regexec(&pattern_, text.c_str(), 0, nullptr, 0) == 0;
    };
    return wanted_[symbol] = orders_.kernel == symbol || matches(name_of(symbol));
  }

  void before_launch(const LaunchCall& launch, const CUpti_CallbackData& call) {
    if (call.symbolName == nullptr || !is_wanted(call.symbolName)) return;
    if (open_graphs_ > 0 && is_going_into_a_graph(launch, call.functionName)) {
      if (!std::exchange(sightings_.matches_in_a_graph, true)) save_sightings();
      return;
    }
    if (++sightings_.matches <= orders_.skip) {
      if (std::has_single_bit(sightings_.matches)) save_sightings();
      return;
    }
    if (open_graphs_ > 0)
      throw std::runtime_error{
          "another stream was building a graph, which a wait would break; try another --skip"};
    // The first process to get here has the capture.
    is_done_ = !fs::create_directory(fs::path{orders_.work} / "claimed");
    if (is_done_) return;
    sightings_.refusal = "the program ended while it was being captured";
    save_sightings();
    fs::create_directory(folder_ / "capture");
    held_ = std::unique_lock{mutex_};
    function_of(launch);
    snapshot_.emplace(folder_ / "capture", call.symbolName, launch,
                      Surroundings{modules_so_far(), textures_, orders_.most_bytes});
  }

  void after(Role role, const CUpti_CallbackData& call) {
    const bool succeeded = *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
    const void* const arguments = call.functionParams;
    if (role == Role::launch && snapshot_) {
      if (!succeeded) throw std::runtime_error{"the driver refused that launch"};
      snapshot_->finish();
      fs::rename(folder_ / "capture", orders_.out);
      is_done_ = true;
    } else if (role == Role::end_graph) {
      open_graphs_ = std::max(0, open_graphs_ - 1);
    } else if (!succeeded) {
      return;
    } else if (role == Role::begin_graph) {
      ++open_graphs_;
    } else if (role == Role::replay && !std::exchange(sightings_.replays_graphs, true)) {
      save_sightings();
    } else if (role == Role::load) {
      // All of these calls begin with where the handle goes, and so do those for textures.
      const std::scoped_lock lock{modules_mutex_};
      if (modules_.count() == *call.correlationData + 1)
        modules_.name_latest(*static_cast<const cuModuleLoadData_params*>(arguments)->module);
    } else if (role == Role::make_texture) {
      textures_.insert(*static_cast<const cuTexObjectCreate_params*>(arguments)->pTexObject);
    } else if (role == Role::destroy_texture) {
      textures_.erase(static_cast<const cuTexObjectDestroy_params*>(arguments)->texObject);
    }
  }

  LoadedModules modules_so_far() {
    const std::scoped_lock lock{modules_mutex_};
    return modules_;
  }

  record::CaptureOrders orders_;
  fs::path folder_;
  regex_t pattern_{};
  std::atomic<CUpti_SubscriberHandle> subscriber_{nullptr};
  std::map<CUpti_CallbackId, Role> roles_;
  std::atomic<bool> is_done_{false};

  std::mutex modules_mutex_;
  LoadedModules modules_;

  std::recursive_mutex mutex_;  // For the rest.
  std::unique_lock<std::recursive_mutex> held_;
  std::map<std::string, bool, std::less<>> wanted_;
  record::Sightings sightings_;
  std::set<std::uint64_t> textures_;
  int open_graphs_{0};
  std::optional<Snapshot> snapshot_;
};

Capturer* capturer = nullptr;  // Never freed: callbacks may come while the process ends.

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  const int errno_before = errno;
  try {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      capturer->note_module(*static_cast<const CUpti_ResourceData*>(data));
    } else {
      capturer->note_call(id, *static_cast<const CUpti_CallbackData*>(data));
    }
  } catch (const std::exception&) {
    capturer->fall_silent();  // Nothing may be thrown into the program.
  }
  errno = errno_before;
}

}  // namespace

void start_capturing(const record::CaptureOrders& orders) {
  capturer = new Capturer{orders};
  capturer->listen(on_callback);
  pthread_atfork(nullptr, nullptr, [] { capturer->fall_silent(); });
  std::atexit([] { capturer->before_exit(); });
  before_program_takes_cupti([] { capturer->give_cupti_back(); });
}

}  // namespace launchbench::inject

#include "advise/costs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "core/build_info.hpp"
#include "core/digest.hpp"
#include "core/json.hpp"
#include "core/power_limit.hpp"
#include "core/selection.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "os/files.hpp"
#include "run/executor.hpp"

namespace launchbench::advise {
namespace {

constexpr const char* costs_file = "costs.json";
constexpr int costs_version = 1;

constexpr int long_chain = 100;
constexpr std::array<double, 4> copy_sizes{4, 65'536, 1'048'576, 16'777'216};
constexpr std::array<double, 4> wait_lengths_us{10, 100, 1000, 10'000};
constexpr const char* spin_case = "kernel/spin/us:0/timer:kernel";
constexpr const char* queued_case = "event/between/flags:no_event/timer:event";
constexpr const char* building_case = "graph/break_even/against:wait_each/nodes:100/timer:host";

std::string replay_case(const char* via, int nodes, const char* timer) {
  return fmt::format("graph/replay/via:{}/nodes:{}/timer:{}", via, nodes, timer);
}

std::string copy_case(Direction direction, double bytes) {
  return fmt::format("transfer/copy/direction:{}/memory:pinned/bytes:{:.0f}/timer:host",
                     direction == Direction::to_host ? "to_host" : "to_device", bytes);
}

std::string wait_case(const char* mode, double us) {
  return fmt::format("sync/mode/mode:{}/wait:stream/us:{:.0f}/timer:host", mode, us);
}

std::vector<std::string> needed_cases() {
  std::vector<std::string> names{spin_case, queued_case, building_case};
  for (const char* via : {"graph", "stream"}) {
    for (const char* timer : {"host", "enqueue"}) names.push_back(replay_case(via, 1, timer));
  }
  for (const int nodes : {1, long_chain}) names.push_back(replay_case("graph", nodes, "event"));
  for (const double bytes : copy_sizes) {
    for (const Direction direction : {Direction::to_device, Direction::to_host})
      names.push_back(copy_case(direction, bytes));
  }
  for (const double us : wait_lengths_us) {
    for (const char* mode : {"spin", "block"}) names.push_back(wait_case(mode, us));
  }
  return names;
}

// On the line through the two nearest points.
template <class Function>
double interpolate(const std::array<double, 4>& points, double at, const Function& value_at) {
  const auto* const high = std::lower_bound(points.begin() + 1, points.end() - 1, at);
  const double low = *std::prev(high);
  return std::lerp(value_at(low), value_at(*high), (std::max(at, points[0]) - low) / (*high - low));
}

std::string plain_uuid(const std::string& uuid) {
  return replace_all(replace_all(uuid, "GPU-", ""), "-", "");
}

std::optional<fs::path> cache_file(const std::string& uuid) {
  const auto folder = cache_folder();
  if (!folder) return std::nullopt;
  std::string driver;
  std::getline(std::ifstream{"/proc/driver/nvidia/version"}, driver);
  const Digest key = Digest{}.add(uuid).add(host_name()).add(driver).add(build_info().commit);
  return *folder / ("costs-" + key.text() + ".json");
}

std::optional<Costs> cached_costs(const std::string& uuid) {
  try {
    const auto file = cache_file(uuid);
    if (!file) return std::nullopt;
    return Costs{Json::parse(read_file(*file, 1U << 20U)).get<std::map<std::string, double>>()};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Device device_of(const std::string& gpu_uuid, Executor& executor) {
  const auto devices = executor.devices(false);
  const auto device = std::ranges::find_if(devices, [&](const Device& each) {
    return gpu_uuid.empty() || plain_uuid(each.uuid) == gpu_uuid;
  });
  if (device == devices.end()) throw std::runtime_error{"the program's GPU is not visible"};
  return *device;
}

void add_to_the_cache(const Device& device, const Costs& costs) {
  try {
    if (const auto file = cache_file(plain_uuid(device.uuid))) {
      create_private_folder(file->parent_path());
      write_file(*file, dump(costs.medians()));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // They are measured again next time.
  }
}

std::map<std::string, double> measure(const std::vector<std::string>& needed, const Device& device,
                                      Executor& executor) {
  Plan plan{.settings = {.device = device.index, .budget_s = 0.05}, .repetitions = 1};
  std::ranges::copy_if(select_cases(all_families(), {}, {}), std::back_inserter(plan.cases),
                       [&](const Case& each) { return std::ranges::count(needed, each.name) > 0; });
  const auto records = collect(executor, plan);
  std::map<std::string, double> medians;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i].front();
    const std::string& name = plan.cases[i].name;
    if (record.outcome != Outcome::measured || record.timer != plan.cases[i].point.timer)
      throw std::runtime_error{fmt::format("{} could not be measured: {}", name, record.note)};
    if (record.warnings.contains(Warning::gpu_shared))
      throw std::runtime_error{"another process is using the GPU"};
    // A program runs a heavy kernel at the clock that lasts.
    const auto sustained = record.metrics.find(sustained_metric);
    medians[name] =
        sustained != record.metrics.end() ? sustained->second : median(record.samples_ns);
  }
  return medians;
}

}  // namespace

Costs::Costs(std::map<std::string, double> medians) : medians_{std::move(medians)} {
  for (const std::string& name : needed_cases()) {
    if (!medians_.contains(name) || medians_[name] <= 0 || medians_[name] > 1e12)
      throw UsageError{"the costs have no time for " + name};
  }
  const auto replay = [&](const char* via, int nodes, const char* timer) {
    return medians_.at(replay_case(via, nodes, timer));
  };
  products = ProductRates::from(medians_);
  least_kernel = medians_.at(spin_case);
  event_bracket = std::max(0.0, replay("graph", 1, "event") - least_kernel);
  stream_gap = std::max(0.0, medians_.at(queued_case) - least_kernel);
  const double chain_ns = replay("graph", long_chain, "event") - replay("graph", 1, "event");
  graph_gap = chain_ns / (long_chain - 1) - least_kernel;
  stream_launch = replay("stream", 1, "enqueue");
  graph_launch = replay("graph", 1, "enqueue");
  stream_latency = std::max(0.0, replay("stream", 1, "host") - stream_launch - least_kernel);
  graph_latency = std::max(0.0, replay("graph", 1, "host") - graph_launch - least_kernel);
}

Costs Costs::published() {
  // As `advise` measured them with CUDA 13.0: the products on an H200, and the rest on an H100
  // 80GB HBM3.
  Costs costs{{
      {"event/between/flags:no_event/timer:event", 1774},
      {"graph/break_even/against:wait_each/nodes:100/timer:host", 391547},
      {"graph/replay/via:graph/nodes:1/timer:enqueue", 1477},
      {"graph/replay/via:graph/nodes:1/timer:event", 3008},
      {"graph/replay/via:graph/nodes:1/timer:host", 6598},
      {"graph/replay/via:graph/nodes:100/timer:event", 80992},
      {"graph/replay/via:stream/nodes:1/timer:enqueue", 4100},
      {"graph/replay/via:stream/nodes:1/timer:host", 9699},
      {"kernel/spin/us:0/timer:kernel", 896},
      {"rates/product/precision:float32/n:1024/timer:kernel", 57728},
      {"rates/product/precision:float32/n:2048/timer:kernel", 351423},
      {"rates/product/precision:float32/n:256/timer:kernel", 6368},
      {"rates/product/precision:float32/n:4096/timer:kernel", 2721978},
      {"rates/product/precision:float32/n:512/timer:kernel", 13024},
      {"rates/product/precision:half/n:1024/timer:kernel", 5568},
      {"rates/product/precision:half/n:2048/timer:kernel", 24192},
      {"rates/product/precision:half/n:256/timer:kernel", 2528},
      {"rates/product/precision:half/n:4096/timer:kernel", 217012},
      {"rates/product/precision:half/n:512/timer:kernel", 3136},
      {"rates/product/precision:tf32/n:1024/timer:kernel", 11888},
      {"rates/product/precision:tf32/n:2048/timer:kernel", 45664},
      {"rates/product/precision:tf32/n:256/timer:kernel", 4448},
      {"rates/product/precision:tf32/n:4096/timer:kernel", 397341},
      {"rates/product/precision:tf32/n:512/timer:kernel", 5184},
      {"sync/mode/mode:block/wait:stream/us:10/timer:host", 53702},
      {"sync/mode/mode:block/wait:stream/us:100/timer:host", 145562},
      {"sync/mode/mode:block/wait:stream/us:1000/timer:host", 1120672},
      {"sync/mode/mode:block/wait:stream/us:10000/timer:host", 10291850},
      {"sync/mode/mode:spin/wait:stream/us:10/timer:host", 19630},
      {"sync/mode/mode:spin/wait:stream/us:100/timer:host", 109938},
      {"sync/mode/mode:spin/wait:stream/us:1000/timer:host", 1010948},
      {"sync/mode/mode:spin/wait:stream/us:10000/timer:host", 10011672},
      {"transfer/copy/direction:to_device/memory:pinned/bytes:1048576/timer:host", 27668},
      {"transfer/copy/direction:to_device/memory:pinned/bytes:16777216/timer:host", 346719},
      {"transfer/copy/direction:to_device/memory:pinned/bytes:4/timer:host", 5859},
      {"transfer/copy/direction:to_device/memory:pinned/bytes:65536/timer:host", 9125},
      {"transfer/copy/direction:to_host/memory:pinned/bytes:1048576/timer:host", 26296},
      {"transfer/copy/direction:to_host/memory:pinned/bytes:16777216/timer:host", 309794},
      {"transfer/copy/direction:to_host/memory:pinned/bytes:4/timer:host", 6655},
      {"transfer/copy/direction:to_host/memory:pinned/bytes:65536/timer:host", 8033},
  }};
  costs.are_published_ = true;
  // Only empty kernels are known to overlap in a graph. Whole models take a little longer than the
  // sum of their kernels.
  costs.graph_gap = 0;
  return costs;
}

double Costs::graph_building(std::size_t nodes) const {
  return medians_.at(building_case) * static_cast<double>(nodes) / long_chain;
}

double Costs::pinned_copy(Direction direction, double bytes) const {
  return interpolate(copy_sizes, bytes,
                     [&](double size) { return medians_.at(copy_case(direction, size)); });
}

double Costs::blocking_penalty(double wait_ns) const {
  const double us = std::min(wait_ns / 1000, wait_lengths_us.back());
  return std::max(0.0, interpolate(wait_lengths_us, us, [&](double length) {
                    return medians_.at(wait_case("block", length)) -
                           medians_.at(wait_case("spin", length));
                  }));
}

Costs costs_of(const std::string& gpu_uuid, Executor& executor, bool may_measure) {
  if (auto known = cached_costs(gpu_uuid)) return *known;
  if (!may_measure) throw std::runtime_error{"they cannot be measured while the program runs"};
  const Device device = device_of(gpu_uuid, executor);
  if (auto known = cached_costs(plain_uuid(device.uuid))) return *known;
  Costs costs{measure(needed_cases(), device, executor)};
  add_to_the_cache(device, costs);
  return costs;
}

Costs costs_with_products(const std::string& gpu_uuid, Executor& executor, bool may_measure) {
  Costs known = costs_of(gpu_uuid, executor, may_measure);
  if (known.products) return known;
  if (!may_measure) throw std::runtime_error{"they cannot be measured while the program runs"};
  const Device device = device_of(gpu_uuid, executor);
  std::map<std::string, double> medians = measure(ProductRates::needed_cases(), device, executor);
  medians.insert(known.medians().begin(), known.medians().end());
  Costs costs{medians};
  add_to_the_cache(device, costs);
  return costs;
}

bool has_a_published_gpu(const timeline::Timeline& timeline) {
  const std::string name = timeline.gpus.empty() ? "" : timeline.gpus.front().name;
  return contains(name, "H100") || contains(name, "H200");
}

std::string gpu_whose_costs_count(const timeline::Timeline& timeline) {
  return timeline.gpus.empty() ? "" : timeline.gpus.front().uuid;
}

CostsByGpu read_costs(const fs::path& folder) {
  const fs::path path = folder / costs_file;
  if (!fs::exists(path)) return {};
  try {
    Json json = read_json(path);
    // 0.2.0 wrote version 1, and did not say so.
    const int version = json.value("format_version", 1);
    if (version != costs_version) {
      throw UsageError{fmt::format("{} has format version {}, and this program reads {}",
                                   path.string(), version, costs_version)};
    }
    json.erase("format_version");
    return json.get<CostsByGpu>();
  } catch (const Json::exception& error) {
    throw UsageError{fmt::format("{} is damaged: {}", path.string(), shorten(error.what(), 160))};
  }
}

void write_costs(const fs::path& folder, const CostsByGpu& costs) {
  Json json = costs;
  json["format_version"] = costs_version;
  write_file(folder / costs_file, dump(json));
}

}  // namespace launchbench::advise

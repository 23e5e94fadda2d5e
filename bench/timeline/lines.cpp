#include "timeline/lines.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace launchbench::timeline {
namespace {

using Json = nlohmann::json;

// Deeper than any line of ours.
constexpr int deepest = 8;
// Sums and differences of such numbers cannot overflow.
constexpr std::int64_t largest_number = std::int64_t{1} << 59U;

// The JSON library's own macro keeps its names in a static, which is gone when we write at exit.
constexpr auto names_of(CallKind /*kind*/) {
  return std::array{"launch", "graph",    "copy", "fill",  "wait",       "record",
                    "order",  "allocate", "free", "build", "step_start", "step_end"};
}
constexpr auto names_of(Direction /*direction*/) {
  return std::array{"", "to_device", "to_host", "on_device"};
}
constexpr auto names_of(WaitScope /*scope*/) {
  return std::array{"stream", "event", "device"};
}
constexpr auto names_of(TimingMethod /*method*/) {
  return std::array{"exact", "gated", "plain"};
}
constexpr auto names_of(ThreadState /*state*/) {
  return std::array{"running", "sleeping", "awaiting"};
}

// A type that is stored thousands of times is a row: an array of these members, in this order.
constexpr auto columns_of(const Timing* /*type*/) {
  return std::tuple{&Timing::call_ns, &Timing::ns, &Timing::method};
}
constexpr auto columns_of(const Access* /*type*/) {
  return std::tuple{&Access::address, &Access::bytes, &Access::allocation, &Access::parameter};
}
constexpr auto columns_of(const Detail* /*type*/) {
  return std::tuple{&Detail::call_ns,         &Detail::site,
                    &Detail::range,           &Detail::parameters,
                    &Detail::accesses,        &Detail::values,
                    &Detail::scalars,         &Detail::framework_operator,
                    &Detail::sequence,        &Detail::is_backward,
                    &Detail::small_parameters};
}
constexpr auto columns_of(const Collection* /*type*/) {
  return std::tuple{&Collection::start_ns, &Collection::end_ns};
}
constexpr auto columns_of(const HostSample* /*type*/) {
  return std::tuple{&HostSample::at_ns, &HostSample::thread, &HostSample::state, &HostSample::site};
}
constexpr auto columns_of(const Tally* /*type*/) {
  return std::tuple{&Tally::family, &Tally::calls, &Tally::ns};
}
constexpr auto columns_of(const WorkerLoad* /*type*/) {
  return std::tuple{&WorkerLoad::pid, &WorkerLoad::looks, &WorkerLoad::busy};
}

// Any other is an object. It leaves out the members that have their default value.
#define LB_MEMBER(name) \
  std::pair {           \
    #name, &Type::name  \
  }

constexpr auto members_of(const Process* /*type*/) {
  using Type = Process;
  return std::tuple{LB_MEMBER(program),    LB_MEMBER(host),     LB_MEMBER(pid),
                    LB_MEMBER(rank),       LB_MEMBER(start_ns), LB_MEMBER(cuda_start_ns),
                    LB_MEMBER(step_range), LB_MEMBER(cores)};
}
constexpr auto members_of(const Gpu* /*type*/) {
  using Type = Gpu;
  return std::tuple{LB_MEMBER(ordinal),
                    LB_MEMBER(name),
                    LB_MEMBER(uuid),
                    LB_MEMBER(sm_count),
                    LB_MEMBER(max_threads_per_sm),
                    LB_MEMBER(blocks_in_waits)};
}
constexpr auto members_of(const Stream* /*type*/) {
  using Type = Stream;
  return std::tuple{LB_MEMBER(gpu), LB_MEMBER(is_legacy), LB_MEMBER(is_blocking)};
}
constexpr auto members_of(const LaunchShape* /*type*/) {
  using Type = LaunchShape;
  return std::tuple{LB_MEMBER(grid), LB_MEMBER(block), LB_MEMBER(cluster), LB_MEMBER(shared_bytes)};
}
constexpr auto members_of(const Operation* /*type*/) {
  using Type = Operation;
  return std::tuple{LB_MEMBER(kind),
                    LB_MEMBER(api),
                    LB_MEMBER(family),
                    LB_MEMBER(caller),
                    LB_MEMBER(kernel),
                    LB_MEMBER(shape),
                    LB_MEMBER(registers),
                    LB_MEMBER(resident_blocks),
                    LB_MEMBER(direction),
                    LB_MEMBER(bytes),
                    LB_MEMBER(is_pageable),
                    LB_MEMBER(is_synchronous),
                    LB_MEMBER(scope),
                    LB_MEMBER(nodes),
                    LB_MEMBER(conditional_nodes)};
}
constexpr auto members_of(const Frame* /*type*/) {
  using Type = Frame;
  return std::tuple{LB_MEMBER(file), LB_MEMBER(line), LB_MEMBER(function), LB_MEMBER(module),
                    LB_MEMBER(offset)};
}
constexpr auto members_of(const NodeTimings* /*type*/) {
  using Type = NodeTimings;
  return std::tuple{LB_MEMBER(operation), LB_MEMBER(ns), LB_MEMBER(method)};
}
constexpr auto members_of(const Tick* /*type*/) {
  using Type = Tick;
  return std::tuple{LB_MEMBER(start_ns),      LB_MEMBER(end_ns),       LB_MEMBER(is_logged),
                    LB_MEMBER(first_call_ns), LB_MEMBER(last_call_ns), LB_MEMBER(cpu_ns),
                    LB_MEMBER(observer_ns),   LB_MEMBER(lost_calls),   LB_MEMBER(tallies),
                    LB_MEMBER(workers)};
}
constexpr auto members_of(const Note* /*type*/) {
  using Type = Note;
  return std::tuple{LB_MEMBER(tag), LB_MEMBER(text)};
}
// The process is in the header, and the calls have a form of their own.
constexpr auto members_of(const Timeline* /*type*/) {
  using Type = Timeline;
  return std::tuple{LB_MEMBER(gpus),       LB_MEMBER(streams),      LB_MEMBER(operations),
                    LB_MEMBER(sites),      LB_MEMBER(ticks),        LB_MEMBER(timings),
                    LB_MEMBER(details),    LB_MEMBER(node_timings), LB_MEMBER(samples),
                    LB_MEMBER(notes),      LB_MEMBER(end_ns),       LB_MEMBER(is_finished),
                    LB_MEMBER(is_delayed), LB_MEMBER(is_cut_off),   LB_MEMBER(callers_of_launches),
                    LB_MEMBER(labels),     LB_MEMBER(collections)};
}

template <class Type>
concept Row = requires(const Type* value) { columns_of(value); };
template <class Type>
concept Object = requires(const Type* value) { members_of(value); };
template <class Type>
concept List = !std::is_same_v<Type, std::string> && requires(Type list) { list.emplace_back(); };

template <class Type>
Json encoded(const Type& value) {
  if constexpr (std::is_enum_v<Type>) {
    return names_of(value).at(static_cast<std::size_t>(value));
  } else if constexpr (Row<Type>) {
    const auto as_row = [&](auto... column) { return Json::array({encoded(value.*column)...}); };
    return std::apply(as_row, columns_of(&value));
  } else if constexpr (Object<Type>) {
    Json object = Json::object();
    const Type usual{};
    const auto put = [&](const auto& member) {
      Json own = encoded(value.*member.second);
      if (own != encoded(usual.*member.second)) object[member.first] = std::move(own);
    };
    std::apply([&](const auto&... member) { (put(member), ...); }, members_of(&value));
    return object;
  } else if constexpr (List<Type>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encoded(item));
    return list;
  } else if constexpr (std::is_same_v<Type, std::optional<int>>) {
    return value ? Json(*value) : Json();
  } else {
    return value;
  }
}

// A list is added to, and anything else is replaced.
template <class Type>
void decode(const Json& json, Type& value) {
  if constexpr (std::is_enum_v<Type>) {
    const auto names = names_of(value);
    const auto name = std::ranges::find(names, json.get<std::string>());
    if (name == names.end()) throw std::invalid_argument{"a name is unknown"};
    value = static_cast<Type>(name - names.begin());
  } else if constexpr (Row<Type>) {
    std::size_t index = 0;
    const auto take = [&](auto column) {
      // A detail may end after its accesses.
      constexpr std::size_t fewest_columns = 5;
      if (index < std::max(fewest_columns, json.size())) decode(json.at(index++), value.*column);
    };
    const auto from_row = [&](auto... column) { (take(column), ...); };
    std::apply(from_row, columns_of(&value));
  } else if constexpr (Object<Type>) {
    const auto& object = json.get_ref<const Json::object_t&>();
    const auto take = [&](const auto& member) {
      const auto found = object.find(member.first);
      if (found != object.end()) decode(found->second, value.*member.second);
    };
    std::apply([&](const auto&... member) { (take(member), ...); }, members_of(&value));
  } else if constexpr (List<Type>) {
    for (const Json& item : json.get_ref<const Json::array_t&>())
      decode(item, value.emplace_back());
  } else if constexpr (std::is_same_v<Type, std::optional<int>>) {
    decode(json, value.emplace());
  } else if constexpr (std::is_same_v<Type, Shape>) {
    for (std::size_t i = 0; i < value.size(); ++i) decode(json.at(i), value[i]);
  } else if constexpr (std::is_integral_v<Type> && !std::is_same_v<Type, bool>) {
    const std::int64_t number = json.is_number_integer() ? json.get<std::int64_t>() : -1;
    if (number < 0 || number > largest_number || !std::in_range<Type>(number))
      throw std::invalid_argument{"a number is negative, too large or no whole number"};
    value = static_cast<Type>(number);
  } else {
    json.get_to(value);
  }
}

// Calls are most of a file, so they are one flat list of small numbers. Each start is counted from
// the start before it, which for the first is 0.
constexpr std::size_t numbers_in_a_call = 7;

Json encoded_calls(std::vector<Call> calls) {
  std::ranges::sort(calls, {}, &Call::start_ns);
  std::vector<std::int64_t> numbers;
  Time previous_ns = 0;
  for (const Call& call : calls) {
    numbers.insert(numbers.end(),
                   {call.start_ns - previous_ns, call.end_ns - call.start_ns, call.operation,
                    call.stream, call.event, call.thread, call.observer_ns});
    previous_ns = call.start_ns;
  }
  return numbers;
}

void decode_calls(const Json& numbers, std::vector<Call>& calls) {
  Time previous_ns = 0;
  for (std::size_t at = 0; at < numbers.size(); at += numbers_in_a_call) {
    Call call;
    std::size_t index = at;
    const auto take = [&](auto&... member) { (decode(numbers.at(index++), member), ...); };
    take(call.start_ns, call.end_ns, call.operation, call.stream, call.event, call.thread,
         call.observer_ns);
    call.start_ns += previous_ns;
    call.end_ns += call.start_ns;
    if (call.end_ns > largest_number) throw std::invalid_argument{"a time is too large"};
    previous_ns = call.start_ns;
    calls.push_back(call);
  }
}

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json parsed(std::string_view line) {
  return Json::parse(line, [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > deepest) throw std::invalid_argument{"it is nested too deeply"};
    return true;
  });
}

}  // namespace

std::string header_line(const Process& process) {
  return line_of({{"timeline", format_version}, {"process", encoded(process)}});
}

std::string piece_line(const Timeline& piece) {
  Json json = encoded(piece);
  if (!piece.calls.empty()) json["calls"] = encoded_calls(piece.calls);
  return line_of(json);
}

Process parse_header(std::string_view line) {
  const Json json = parsed(line);
  if (!json.contains("timeline")) throw std::invalid_argument{"it is no timeline"};
  if (json.at("timeline") != format_version) {
    throw std::invalid_argument{"it has format version " + json.at("timeline").dump() +
                                ", and this program reads " + std::to_string(format_version)};
  }
  Process process;
  decode(json.at("process"), process);
  return process;
}

void add_piece(std::string_view line, Timeline& timeline) {
  const Json json = parsed(line);
  if (json.contains("gpus")) timeline.gpus.clear();
  decode(json, timeline);
  if (json.contains("calls")) decode_calls(json.at("calls"), timeline.calls);
}

}  // namespace launchbench::timeline

#include "core/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

// Enumerations are stored by name, so that a journal survives their renumbering.
template <class Enum>
Enum from_name(const Json& json, Enum last) {
  const auto& name = json.get_ref<const std::string&>();
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (to_string(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  throw std::invalid_argument{"unknown name '" + name + "'"};
}

}  // namespace

Json read_json(const fs::path& path) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  constexpr int deepest = 12;
  constexpr double largest_number = 1e18;
  const auto refuse_excess = [&](int depth, Json::parse_event_t /*event*/, const Json& value) {
    if (depth > deepest || (value.is_number() && std::abs(value.get<double>()) > largest_number))
      throw UsageError{
          fmt::format("{} is nested too deeply, or holds too large a number", path.string())};
    return true;
  };
  try {
    return Json::parse(read_file(path, most_bytes), refuse_excess);
  } catch (const Json::exception& error) {
    throw UsageError{
        fmt::format("{} is cut short or damaged: {}", path.string(), shorten(error.what(), 160))};
  }
}

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json axis_value(const std::string& text) {
  if (const auto number = parse_integer(text)) return *number;
  if (const auto number = parse_real(text)) return *number;
  return text;
}

void to_json(Json& json, const Record& record) {
  Json samples = Json::array();
  // Picoseconds are finer than any timer, and halve the journal.
  for (const double ns : record.samples_ns) samples.push_back(std::round(ns * 1000) / 1000);
  Json warnings = Json::array();
  for (const Warning warning : record.warnings) warnings.push_back(to_string(warning));
  json = {{"outcome", to_string(record.outcome)},
          {"timer", to_string(record.timer)},
          {"samples_ns", std::move(samples)},
          {"stop_reason", to_string(record.stop_reason)},
          {"resolution_ns", record.resolution_ns},
          {"verified", record.verified},
          {"note", record.note},
          {"warnings", std::move(warnings)},
          {"metrics", record.metrics},
          {"bytes", record.bytes},
          {"peak_gb_s", record.peak_gb_s},
          {"nominal_ns", record.nominal_ns}};
  if (!record.answer.empty()) json["answer"] = record.answer;
}

void from_json(const Json& json, Record& record) {
  record.outcome = from_name(json.at("outcome"), Outcome::timeout);
  record.timer = from_name(json.at("timer"), Timer::host);
  json.at("samples_ns").get_to(record.samples_ns);
  record.stop_reason = from_name(json.at("stop_reason"), StopReason::budget);
  json.at("resolution_ns").get_to(record.resolution_ns);
  json.at("verified").get_to(record.verified);
  json.at("note").get_to(record.note);
  for (const auto& name : json.at("warnings")) {
    record.warnings.insert(from_name(name, static_cast<Warning>(warning_count - 1)));
  }
  for (const auto& [name, value] : json.at("metrics").items()) {
    // Strict JSON has no infinity; it was written as null.
    record.metrics[name] =
        value.is_null() ? std::numeric_limits<double>::infinity() : value.get<double>();
  }
  json.at("bytes").get_to(record.bytes);
  json.at("peak_gb_s").get_to(record.peak_gb_s);
  json.at("nominal_ns").get_to(record.nominal_ns);
  record.answer = json.value("answer", "");
  if (record.outcome == Outcome::measured && record.samples_ns.empty()) {
    throw std::invalid_argument{"a measured record has no samples"};
  }
}

}  // namespace launchbench

#include "tune/candidates/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/candidates/captured_launch.hpp"
#include "tune/candidates/captured_options.hpp"
#include "tune/candidates/idle_macros.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t most_tried_as_reference = 8;
constexpr double most_listed_for_reference = 10'000;

AxisPoint parse_only(const std::string& text) {
  AxisPoint fixed;
  for (const auto& part : split_outside_brackets(text, true)) {
    const auto equals = part.find('=');
    if (equals == std::string::npos)
      throw UsageError{fmt::format("--only takes NAME=VALUE,..., not '{}'", shorten(part))};
    const std::string value{trim(part.substr(equals + 1))};
    const auto number = parse_integer(value);
    fixed.emplace_back(trim(part.substr(0, equals)), number ? std::to_string(*number) : value);
  }
  return fixed;
}

bool is_about_choices(const Binary& failed) {
  return failed.error_is_its_own || contains(failed.error, "static assert") ||
         contains(failed.error, "#error");
}

void require_captured_on(const Device& gpu, const capture_format::Capture& capture) {
  if (capture.capability == gpu.capability) return;
  throw UsageError{
      fmt::format("the capture is from sm_{} ({}), and this is sm_{}; capture the launch here",
                  capture.capability, shorten(capture.gpu), gpu.capability)};
}

}  // namespace

Experiment::Experiment(const Options& options)
    : options_{with_capture_opened(options)},
      timer_{timer_named(options.timer)},
      services_{!options.no_cache, fs::path{options.config}.parent_path()},
      variants_{make_variants(options_, services_)},
      problem_axes_{problem_axes_of(options_, variants_)} {}

void Experiment::start(const Target& target, Seconds compile_limit) {
  services_.target = target;
  services_.limit = compile_limit;
  if (options_.captured) {
    require_captured_on(target.gpu, options_.captured->stored());
    programs_own_ = variants_.front();
  }
  reference_ = make_reference(options_, variants_, services_);
  for (const auto& variant : variants_) variant->start();
  if (reference_ && std::ranges::count(variants_, reference_) == 0) reference_->start();
  const bool reference_is_entry = reference_ && reference_->is_entry();
  if (!options_.links.empty() && !has_entry() && !reference_is_entry)
    throw UsageError{"--link is for --entry"};
  if (!options_.only.empty()) apply_only();
  problem_axes_.merge(signature_axes_of(variants_));
  if (options_.is_guided()) {
    problems = find_problems(problem_axes_, variants_);
  } else {
    list_candidates();
  }
  if (problems.empty()) throw UsageError{"--where leaves no configuration"};
}

void Experiment::apply_only() {
  const AxisPoint fixed = parse_only(options_.only);
  for (const auto& [name, value] : fixed) {
    const auto lacks = [&, &name = name, &value = value](const auto& variant) {
      if (name == "variant" && has_named_variants()) return variant->name() != value;
      const auto& axes = variant->sweep().dimensions();
      const auto axis = std::ranges::find(axes, name, &AxisValues::name);
      return axis == axes.end() || std::ranges::count(axis->values, value) == 0;
    };
    std::erase_if(variants_, lacks);
    if (variants_.empty())
      throw UsageError{
          fmt::format("--only: nothing is swept with {}={}", shorten(name), shorten(value))};
  }
  for (const auto& variant : variants_) variant->narrow(fixed);
}

void Experiment::list_candidates() {
  std::map<AxisPoint, std::size_t> numbers;
  for (const auto& variant : variants_) {
    auto listed = Variant::naming(variant->name(), [&] {
      auto configurations = variant->sweep().configurations();
      if (configurations.empty()) throw UsageError{"--where leaves no configuration"};
      return configurations;
    });
    for (Configuration& configuration : listed) {
      const auto [entry, is_new] = numbers.try_emplace(
          problem_values_in(configuration.chosen, problem_axes_, variants_), problems.size());
      if (is_new) problems.push_back({entry->first});
      candidates.push_back({variant.get(), entry->second, std::move(configuration)});
    }
    if (candidates.size() > max_cases) refuse_case_count(static_cast<double>(candidates.size()));
  }
}

void Experiment::start_compiling(const Candidates& wanted) {
  for (const auto& variant : variants_) {
    std::vector<BinaryKey> keys;
    for (const Candidate* candidate : wanted) {
      if (candidate->variant == variant.get()) keys.push_back(candidate->configuration.key);
    }
    variant->start_compiling(keys);
  }
}

void Experiment::bind_or_throw(Candidate& candidate) {
  if (candidate.binary != nullptr) return;
  candidate.variant->bind(candidate);
  candidate.request.counts_gaps = has_entry() && timer_ == Timer::kernel;
  // Two formulas of one axis may come to the same value.
  if (!candidate.is_withdrawn &&
      !bound_labels_.insert(label_of(point_of(candidate, timer_).values)).second)
    candidate.is_withdrawn = true;
}

void Experiment::bind_first(const Candidates& first) {
  if (reference_) reference_candidate(0);
  for (Candidate* candidate : first) bind_or_throw(*candidate);
  for (const auto& variant : variants_) require_compilable(*variant);
  if (!options_.is_guided() && std::ranges::all_of(candidates, &Candidate::is_withdrawn))
    throw UsageError{"--where leaves no configuration"};
  name_family();
  for (const auto& variant : variants_)
    idle_macros_[variant.get()] = find_idle_macros(*variant, candidates);
}

void Experiment::bind(Candidate& candidate) {
  try {
    bind_or_throw(candidate);
  } catch (const UsageError& error) {
    candidate.decided = unmeasured(Outcome::failed, timer_, split(error.what(), '\n').front());
  }
}

void Experiment::require_compilable(const Variant& variant) {
  Candidates own;
  for (Candidate& candidate : candidates) {
    if (candidate.variant == &variant) own.push_back(&candidate);
  }
  if (own.empty() || first_binary(variant) != nullptr) return;
  if (!options_.is_guided()) start_compiling(own);
  const Binary* failed = nullptr;
  bool depends_on_choices = false;
  for (Candidate* candidate : own) {
    bind_or_throw(*candidate);
    const Binary& binary = *candidate->binary;
    if (binary.error.empty()) return;
    if (failed == nullptr) failed = &binary;
    depends_on_choices =
        depends_on_choices || is_about_choices(binary) || binary.error != failed->error;
  }
  // A guided search has seen only a few, and may yet find some that compile.
  if (options_.is_guided() && depends_on_choices && !failed->error.starts_with("--")) return;
  Variant::naming(variant.name(), [&] { variant.source().refuse(failed->error); });
}

void Experiment::name_family() {
  if (options_.captured) {
    const std::string& name = options_.captured->kernel().name;
    family = "tune/" + replace_all(shorten(name.substr(0, name.find('<'))), " ", "_");
    return;
  }
  const Variant& variant = *variants_.front();
  const std::string& written = variant.is_entry() ? options_.entry : options_.kernel;
  const Binary* binary = first_binary(variant);
  const std::string name = binary != nullptr ? binary->kernel.name : written;
  const bool is_one_function =
      !has_named_variants() && !name.empty() && !variant.sweep().example_scope().contains(written);
  const fs::path file = has_named_variants() ? options_.config : options_.file;
  family = "tune/" +
           (is_one_function ? name.substr(0, name.find('<')) : replace_all(file.stem(), " ", "_"));
}

const Binary* Experiment::first_binary(const Variant& variant) const {
  for (const Candidate& candidate : candidates) {
    if (candidate.variant == &variant && candidate.binary != nullptr &&
        candidate.binary->error.empty())
      return candidate.binary;
  }
  return nullptr;
}

bool Experiment::has_entry() const {
  return std::ranges::any_of(variants_, &Variant::is_entry);
}

Candidate& Experiment::reference_candidate(std::size_t problem) {
  const Sweep sweep = reference_->sweep().narrowed(problems[problem].values);
  std::vector<Configuration> configurations;
  if (count_combinations(sweep.dimensions()) <= most_listed_for_reference) {
    configurations = sweep.configurations();
  } else if (const auto example = sweep.any()) {
    configurations = {*example};
  }
  configurations.resize(std::min(configurations.size(), most_tried_as_reference));
  std::string cause = "--where leaves it no configuration";
  for (const Configuration& configuration : configurations) {
    Candidate& candidate =
        references_.emplace_back(Candidate{reference_.get(), problem, configuration});
    reference_->bind(candidate);
    if (candidate.is_runnable()) return candidate;
    if (candidate.decided)
      cause = candidate.binary->error.empty() ? candidate.decided->note : candidate.binary->error;
  }
  throw UsageError{
      fmt::format("the reference {} cannot run: {}", shorten(options_.reference), cause)};
}

Candidate Experiment::captured_candidate() {
  Candidate candidate{programs_own_.get(), 0,
                      programs_own_->sweep().any().value_or(Configuration{})};
  programs_own_->bind(candidate);
  return candidate;
}

std::optional<Candidate> Experiment::with_threads(const Candidate& base, std::int64_t threads) {
  const Shape& block = base.configuration.shape.block;
  const Sweep& sweep = base.variant->sweep();
  if (!sweep.sweeps("block") || block[1] * block[2] != 1) return std::nullopt;
  AxisPoint chosen = base.configuration.chosen;
  std::ranges::find(chosen, "block", &AxisPoint::value_type::first)->second =
      std::to_string(threads);
  try {
    const auto configuration = sweep.configure(chosen);
    if (!configuration || configuration->key != base.configuration.key) return std::nullopt;
    Candidate candidate{base.variant, base.problem, *configuration};
    base.variant->bind(candidate);
    if (!candidate.is_runnable() ||
        output_layout(candidate.request.launch) != output_layout(base.request.launch))
      return std::nullopt;
    candidate.request.reference = base.request.reference;
    candidate.request.counts_gaps = base.request.counts_gaps;
    return candidate;
  } catch (const UsageError&) {
    return std::nullopt;  // The expressions were never promised to hold for this block.
  }
}

Point Experiment::point_of(const Candidate& candidate, Timer timer) const {
  Point point{candidate.configuration.values, timer};
  if (has_named_variants())
    point.values.emplace(point.values.begin(), "variant", candidate.variant->name());
  return point;
}

Case Experiment::case_for(const Candidate& candidate, const Request& request, Timer timer) const {
  Case subject = make_case(family, point_of(candidate, timer), Needs::gpu);
  subject.body = body_key;
  subject.payload = encode(request);
  subject.group = candidate.problem;
  return subject;
}

std::string Experiment::digest_of_request(const Candidate& candidate) const {
  // Paths differ from run to run, and so does an entry's place in its library.
  Request request = candidate.request;
  for (Launch* launch : {&request.launch, &request.reference.launch}) {
    launch->code = launch->symbol = "";
    launch->writable = {};
  }
  Digest digest = Digest{}.add(replace_all(encode(request), services_.scratch.path().string(), ""));
  if (candidate.binary != nullptr) digest.add(candidate.binary->digest);
  if (options_.captured) digest.add(capture_format::manifest_of(options_.captured->stored()));
  if (!references_.empty()) digest.add(references_.front().binary->digest);
  return digest.text();
}

}  // namespace launchbench::tune

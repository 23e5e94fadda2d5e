#include "tune/compile/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/captured_launch.hpp"
#include "tune/compile/captured_options.hpp"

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

bool is_about_choices(const Variant& failed) {
  return failed.error_is_its_own || contains(failed.error, "static assert") ||
         contains(failed.error, "#error");
}

void require_captured_on(const Device& gpu, const record::Capture& capture) {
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
      rivals_{make_rivals(options_, services_)},
      problem_axes_{problem_axes_of(options_, rivals_)} {}

void Experiment::start(const Target& target, Seconds compile_limit) {
  services_.target = target;
  services_.limit = compile_limit;
  if (options_.captured) {
    require_captured_on(target.gpu, options_.captured->stored());
    programs_own_ = rivals_.front();
  }
  reference_ = make_reference(options_, rivals_, services_);
  for (const auto& rival : rivals_) rival->start();
  if (reference_ && std::ranges::count(rivals_, reference_) == 0) reference_->start();
  const bool reference_is_entry = reference_ && reference_->is_entry();
  if (!options_.links.empty() && !has_entry() && !reference_is_entry)
    throw UsageError{"--link is for --entry"};
  if (!options_.only.empty()) apply_only();
  problem_axes_.merge(signature_axes_of(rivals_));
  if (options_.is_guided()) {
    problems = find_problems(problem_axes_, rivals_);
  } else {
    list_candidates();
  }
  if (problems.empty()) throw UsageError{"--where leaves no configuration"};
}

void Experiment::apply_only() {
  const AxisPoint fixed = parse_only(options_.only);
  for (const auto& [name, value] : fixed) {
    const auto lacks = [&, &name = name, &value = value](const auto& rival) {
      if (name == "variant" && has_variants()) return rival->name() != value;
      const auto& axes = rival->sweep().dimensions();
      const auto axis = std::ranges::find(axes, name, &AxisValues::name);
      return axis == axes.end() || std::ranges::count(axis->values, value) == 0;
    };
    std::erase_if(rivals_, lacks);
    if (rivals_.empty())
      throw UsageError{
          fmt::format("--only: nothing is swept with {}={}", shorten(name), shorten(value))};
  }
  for (const auto& rival : rivals_) rival->narrow(fixed);
}

void Experiment::list_candidates() {
  std::map<AxisPoint, std::size_t> numbers;
  for (const auto& rival : rivals_) {
    auto listed = Rival::naming(rival->name(), [&] {
      auto configurations = rival->sweep().configurations();
      if (configurations.empty()) throw UsageError{"--where leaves no configuration"};
      return configurations;
    });
    for (Configuration& configuration : listed) {
      const auto [entry, is_new] = numbers.try_emplace(
          problem_values_in(configuration.chosen, problem_axes_, rivals_), problems.size());
      if (is_new) problems.push_back({entry->first});
      candidates.push_back({rival.get(), entry->second, std::move(configuration)});
    }
    if (candidates.size() > max_cases) refuse_case_count(static_cast<double>(candidates.size()));
  }
}

void Experiment::request(const Candidates& wanted) {
  for (const auto& rival : rivals_) {
    std::vector<VariantKey> keys;
    for (const Candidate* candidate : wanted) {
      if (candidate->rival == rival.get()) keys.push_back(candidate->configuration.key);
    }
    rival->request(keys);
  }
}

void Experiment::bind_or_throw(Candidate& candidate) {
  if (candidate.variant != nullptr) return;
  candidate.rival->bind(candidate);
  candidate.job.counts_gaps = has_entry() && timer_ == Timer::kernel;
  // Two formulas of one axis may come to the same value.
  if (!candidate.is_withdrawn &&
      !bound_labels_.insert(label_of(point_of(candidate, timer_).values)).second)
    candidate.is_withdrawn = true;
}

void Experiment::bind_first(const Candidates& first) {
  if (reference_) reference_candidate(0);
  for (Candidate* candidate : first) bind_or_throw(*candidate);
  for (const auto& rival : rivals_) require_compilable(*rival);
  if (!options_.is_guided() && std::ranges::all_of(candidates, &Candidate::is_withdrawn))
    throw UsageError{"--where leaves no configuration"};
  name_family();
}

void Experiment::bind(Candidate& candidate) {
  try {
    bind_or_throw(candidate);
  } catch (const UsageError& error) {
    candidate.decided = unmeasured(Outcome::failed, timer_, split(error.what(), '\n').front());
  }
}

void Experiment::require_compilable(const Rival& rival) {
  Candidates own;
  for (Candidate& candidate : candidates) {
    if (candidate.rival == &rival) own.push_back(&candidate);
  }
  if (own.empty() || first_variant(rival) != nullptr) return;
  if (!options_.is_guided()) request(own);
  const Variant* failed = nullptr;
  bool depends_on_choices = false;
  for (Candidate* candidate : own) {
    bind_or_throw(*candidate);
    const Variant& variant = *candidate->variant;
    if (variant.error.empty()) return;
    if (failed == nullptr) failed = &variant;
    depends_on_choices =
        depends_on_choices || is_about_choices(variant) || variant.error != failed->error;
  }
  // A guided search has seen only a few, and may yet find some that compile.
  if (options_.is_guided() && depends_on_choices && !failed->error.starts_with("--")) return;
  Rival::naming(rival.name(), [&] { rival.source().refuse(failed->error); });
}

void Experiment::name_family() {
  if (options_.captured) {
    const std::string& name = options_.captured->kernel().name;
    family = "tune/" + replace_all(shorten(name.substr(0, name.find('<'))), " ", "_");
    return;
  }
  const Rival& rival = *rivals_.front();
  const std::string& written = rival.is_entry() ? options_.entry : options_.kernel;
  const Variant* variant = first_variant(rival);
  const std::string name = variant != nullptr ? variant->kernel.name : written;
  const bool is_one_function =
      !has_variants() && !name.empty() && !rival.sweep().example_scope().contains(written);
  const fs::path file = has_variants() ? options_.config : options_.file;
  family = "tune/" +
           (is_one_function ? name.substr(0, name.find('<')) : replace_all(file.stem(), " ", "_"));
}

const Variant* Experiment::first_variant(const Rival& rival) const {
  for (const Candidate& candidate : candidates) {
    if (candidate.rival == &rival && candidate.variant != nullptr &&
        candidate.variant->error.empty())
      return candidate.variant;
  }
  return nullptr;
}

bool Experiment::has_entry() const {
  return std::ranges::any_of(rivals_, &Rival::is_entry);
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
      cause = candidate.variant->error.empty() ? candidate.decided->note : candidate.variant->error;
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
  const Shape& block = base.configuration.block;
  const Sweep& sweep = base.rival->sweep();
  if (!sweep.sweeps("block") || block[1] * block[2] != 1) return std::nullopt;
  AxisPoint chosen = base.configuration.chosen;
  std::ranges::find(chosen, "block", &AxisPoint::value_type::first)->second =
      std::to_string(threads);
  try {
    const auto configuration = sweep.configure(chosen);
    if (!configuration || configuration->key != base.configuration.key) return std::nullopt;
    Candidate candidate{base.rival, base.problem, *configuration};
    base.rival->bind(candidate);
    if (!candidate.is_runnable() ||
        output_layout(candidate.job.launch) != output_layout(base.job.launch))
      return std::nullopt;
    candidate.job.reference = base.job.reference;
    candidate.job.counts_gaps = base.job.counts_gaps;
    return candidate;
  } catch (const UsageError&) {
    return std::nullopt;  // The expressions were never promised to hold for this block.
  }
}

Point Experiment::point_of(const Candidate& candidate, Timer timer) const {
  Point point{candidate.configuration.values, timer};
  if (has_variants())
    point.values.emplace(point.values.begin(), "variant", candidate.rival->name());
  return point;
}

Case Experiment::case_for(const Candidate& candidate, const Job& job, Timer timer) const {
  Case subject = make_case(family, point_of(candidate, timer), Needs::gpu);
  subject.body = body_key;
  subject.payload = encode(job);
  subject.group = candidate.problem;
  return subject;
}

std::string Experiment::digest_of_job(const Candidate& candidate) const {
  // Paths differ from run to run, and so does an entry's place in its library.
  Job job = candidate.job;
  for (Launch* launch : {&job.launch, &job.reference.launch}) {
    launch->code = launch->symbol = "";
    launch->writable = {};
  }
  Digest digest = Digest{}.add(replace_all(encode(job), services_.scratch.path().string(), ""));
  if (candidate.variant != nullptr) digest.add(candidate.variant->digest);
  if (options_.captured) digest.add(record::manifest_of(options_.captured->stored()));
  if (!references_.empty()) digest.add(references_.front().variant->digest);
  return digest.text();
}

}  // namespace launchbench::tune

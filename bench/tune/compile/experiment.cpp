#include "tune/compile/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/limits.hpp"

namespace launchbench::tune {
namespace {

Timer timer_named(const std::string& name) {
  if (const auto timer = parse_timer(name)) return *timer;
  throw UsageError{
      fmt::format("--timer takes kernel, event, graph, enqueue or host, not '{}'", shorten(name))};
}

const std::string& file_of(const Options& options) {
  if (options.file.empty()) throw UsageError{"tune needs a file; see 'launchbench tune --help'"};
  return options.file;
}

// Each buffer once, and twice where it is both read and written.
double default_bytes(const Launch& launch) {
  double bytes = 0;
  for (const Buffer& buffer : launch.buffers) {
    if (buffer.role == Buffer::Role::scratch) continue;
    bytes += static_cast<double>(buffer.bytes()) * (buffer.role == Buffer::Role::inout ? 2 : 1);
  }
  return bytes;
}

Record refusal_to_compile(const std::string& errors, Timer timer) {
  const bool is_limit = contains(errors, "uses too much shared data");
  return unmeasured(is_limit ? Outcome::skipped : Outcome::failed, timer,
                    "does not compile: " + split(errors, '\n').front());
}

}  // namespace

Experiment::Experiment(const Options& options)
    : options_{options},
      timer_{timer_named(options.timer)},
      source_{file_of(options)},
      sweep_{options},
      arguments_{parse_arguments(options.arguments)},
      files_{scratch_.path(), fs::path{options.config}.parent_path()} {
  require_plain_flags(options.flags);
  if (!options.expected.empty() && !options.reference.empty()) {
    throw UsageError{"give --expect or --reference, not both"};
  }
  if (options.reference.empty() && !(options.reference_block + options.reference_grid).empty()) {
    throw UsageError{"--reference-block and --reference-grid need --reference"};
  }
  for (const auto& folder : options.includes) {
    if (!fs::is_directory(folder)) throw UsageError{fmt::format("-I {} is not a folder", folder)};
  }
  for (const auto& text : options.symbols) {
    assignments_.emplace_back(parse_assignment(text)).fill.from_config =
        options.from_config.contains(text);
  }
  for (Argument& argument : arguments_) {
    for (Item& item : argument.items)
      item.fill.from_config = options.from_config.contains(options.arguments);
  }
  argument_names_ = names_in(arguments_, assignments_, sweep_.example_scope());
  choose_problem_axes();
  for (auto& configuration : sweep_.configurations())
    candidates.push_back({std::move(configuration)});
}

void Experiment::choose_problem_axes() {
  const auto axes = sweep_.axis_names();
  for (const auto& name : axes) {
    if (argument_names_.contains(name) || name == "cache") problem_axes_.insert(name);
  }
  for (const bool is_problem : {true, false}) {
    for (const auto& name : is_problem ? options_.problem_axes : options_.tunable_axes) {
      if (std::ranges::count(axes, name) == 0) {
        throw UsageError{fmt::format("--{} {}: there is no such axis",
                                     is_problem ? "problem" : "tunable", shorten(name))};
      }
      if (is_problem) {
        problem_axes_.insert(name);
      } else {
        problem_axes_.erase(name);
      }
    }
  }
}

void Experiment::prepare(const std::string& architecture, Seconds compile_limit) {
  architecture_ = architecture;
  std::map<VariantKey, std::size_t> numbers;
  std::vector<VariantKey> keys;
  for (Candidate& candidate : candidates) {
    const auto [entry, is_new] = numbers.try_emplace(candidate.configuration.key, keys.size());
    if (is_new) keys.push_back(entry->first);
    candidate.variant = entry->second;
  }
  Questions questions;
  for (const Assignment& assignment : assignments_) questions.variables.push_back(assignment.name);
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (arguments_[i].braced) questions.braced[i] = arguments_[i].items.size();
  }
  variants_ =
      source_.compile(std::move(keys), questions,
                      {.architecture = architecture,
                       .source_folder = fs::path{options_.file}.parent_path(),
                       .include_folders = {options_.includes.begin(), options_.includes.end()},
                       .flags = options_.flags,
                       .limit = compile_limit},
                      scratch_.path());
  const bool kernel_is_axis = sweep_.example_scope().contains(options_.kernel);
  const std::string& name = first_variant().kernel.name;
  family = "tune/" + (kernel_is_axis ? replace_all(fs::path{options_.file}.stem(), " ", "_")
                                     : name.substr(0, name.find('<')));
  for (Candidate& candidate : candidates) bind(candidate);
  divide_into_problems();
}

const Variant& Experiment::first_variant() const {
  return *std::ranges::find(variants_, "", &Variant::error);
}

Launch Experiment::launch_for(const Kernel& kernel, const Variant& variant,
                              const Configuration& configuration) {
  Launch launch{.cubin = variant.cubin,
                .symbol = kernel.symbol,
                .grid = configuration.grid,
                .block = configuration.block,
                .shared_bytes = configuration.shared_bytes,
                .writable = variant.writable_variables};
  const Scope scope = configuration.scope();
  bind_arguments(arguments_, kernel, scope, files_, launch);
  bind_variables(assignments_, variant, scope, files_, launch);
  return launch;
}

void Experiment::bind(Candidate& candidate) {
  const Variant& variant = variants_[candidate.variant];
  if (!variant.error.empty()) {
    candidate.decided = refusal_to_compile(variant.error, timer_);
    return;
  }
  const Configuration& configuration = candidate.configuration;
  const Scope scope = configuration.scope();
  const auto cache = scope.find("cache");
  Job& job = candidate.job;
  job = {.launch = launch_for(variant.kernel, variant, configuration),
         .tolerance = {options_.relative_tolerance.value_or(-1),
                       options_.absolute_tolerance.value_or(-1)},
         .cold_cache = cache != scope.end() && cache->second == "cold",
         .spill_bytes = variant.spill_bytes};
  bind_expected(scope, job);
  job.bytes_moved =
      options_.bytes.empty()
          ? default_bytes(job.launch)
          : static_cast<double>(Expression{"--bytes", options_.bytes}.integer(scope, 0));
  if (variant.reference) reference_launch(candidate);
  if (const auto limit = exceeded_limit(job.launch, variant.kernel.facts, variant.architecture)) {
    candidate.decided = unmeasured(Outcome::skipped, timer_, *limit);
  }
}

void Experiment::bind_expected(const Scope& scope, Job& job) {
  if (options_.expected.empty()) return;
  const auto outputs =
      static_cast<std::size_t>(std::ranges::count_if(job.launch.buffers, &Buffer::is_output));
  if (outputs != options_.expected.size()) {
    throw UsageError{fmt::format("--args has {}, so give --expect as often, in their order",
                                 counted(outputs, "output"))};
  }
  for (const Buffer& buffer : job.launch.buffers) {
    if (!buffer.is_output()) continue;
    const std::string& name = options_.expected[job.reference.files.size()];
    job.reference.files.push_back(files_.raw_copy(
        {.file = name, .from_config = options_.from_config.contains(name)}, scope,
        comparable_scalar(buffer), buffer.role == Buffer::Role::sum ? 1 : buffer.count));
  }
  job.reference.kind = Reference::Kind::files;
  job.reference.description = "the --expect files";
}

void Experiment::divide_into_problems() {
  // An axis of types changes the signature, and with it the problem.
  const auto differs = [&](const Variant& variant) {
    return variant.error.empty() && variant.kernel.parameters != first_variant().kernel.parameters;
  };
  if (std::ranges::any_of(variants_, differs)) {
    for (const auto& name : sweep_.axis_names()) {
      if (find_type(sweep_.example_scope().at(name))) problem_axes_.insert(name);
    }
  }
  std::map<std::string, std::size_t> numbers;
  for (Candidate& candidate : candidates) {
    std::vector<std::string> parts;
    for (const auto& [name, value] : candidate.configuration.values) {
      if (is_problem_axis(name)) parts.push_back(name + "=" + value);
    }
    const auto [entry, is_new] = numbers.try_emplace(join(parts), problems.size());
    if (is_new) problems.push_back(entry->first);
    candidate.problem = entry->second;
  }
}

Case Experiment::case_for(const Candidate& candidate, const Job& job, Timer timer) const {
  Case subject = make_case(family, {candidate.configuration.values, timer}, Needs::gpu);
  subject.body = body_key;
  subject.payload = encode(job);
  subject.group = candidate.problem;
  return subject;
}

Launch Experiment::reference_launch(const Candidate& candidate) {
  const Variant& variant = variants_[candidate.variant];
  const Kernel reference = variant.reference.value_or(Kernel{});
  const auto same_value = [](const Parameter& a, const Parameter& b) {
    return a.bytes == b.bytes && a.pointer == b.pointer && a.type == b.type;
  };
  if (!std::ranges::equal(reference.parameters, variant.kernel.parameters, same_value)) {
    throw UsageError{fmt::format("--reference must take the same parameters: {} is not like {}",
                                 reference.signature(), variant.kernel.signature())};
  }
  Configuration configuration = candidate.configuration;
  if (!options_.reference_block.empty()) {
    configuration.block =
        Expression{"--reference-block", options_.reference_block}.shape(configuration.scope());
  }
  if (!options_.reference_grid.empty()) {
    configuration.grid =
        Expression{"--reference-grid", options_.reference_grid}.shape(configuration.scope());
  } else {
    configuration.grid = sweep_.grid_for(configuration);
  }
  configuration.shared_bytes =
      Expression{"--shared", options_.shared}.integer(configuration.scope(), 0);
  // Its buffers follow its own geometry, as partial sums must, unless its outputs would then be of
  // another size than the candidate's.
  Launch launch = candidate.job.launch;
  launch.block = configuration.block;
  launch.grid = configuration.grid;
  launch.shared_bytes = configuration.shared_bytes;
  try {
    Launch own = launch_for(variant.kernel, variant, configuration);
    if (output_layout(own) == output_layout(launch)) launch = std::move(own);
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the candidate's arguments serve.
  }
  launch.symbol = reference.symbol;
  return launch;
}

std::optional<Candidate> Experiment::with_threads(const Candidate& base, std::int64_t threads) {
  const Shape& block = base.configuration.block;
  if (!sweep_.sweeps_block_values() || block[1] * block[2] != 1) return std::nullopt;
  try {
    const auto configuration = sweep_.with_block(base.configuration, {threads, 1, 1});
    if (!configuration || configuration->key != base.configuration.key) return std::nullopt;
    Candidate candidate{*configuration, base.variant, base.problem};
    bind(candidate);
    if (candidate.decided || output_layout(candidate.job.launch) != output_layout(base.job.launch))
      return std::nullopt;
    candidate.job.reference = base.job.reference;
    return candidate;
  } catch (const UsageError&) {
    return std::nullopt;  // The expressions were never promised to hold for this block.
  }
}

std::vector<std::string> Experiment::unused_axes() const {
  auto names = sweep_.axis_names();
  std::erase_if(names, [&](const std::string& name) {
    return name == "cache" || argument_names_.contains(name) || sweep_.names_used().contains(name);
  });
  return names;
}

}  // namespace launchbench::tune

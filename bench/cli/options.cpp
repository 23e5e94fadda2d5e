#include "cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "cli/config_settings.hpp"
#include "core/build_info.hpp"
#include "core/case.hpp"
#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"
#include "os/files.hpp"

namespace launchbench {
namespace {

using Arguments = std::vector<std::string>;

struct Described {
  Subcommand subcommand;
  const char* name;
  const char* purpose;
};

constexpr std::array<Described, 10> subcommands{{
    {Subcommand::run, "run", "Measure the selected cases (the default)"},
    {Subcommand::list, "list", "Print one case name a line; needs no GPU"},
    {Subcommand::devices, "devices", "Show each GPU, and whether this binary has code for it"},
    {Subcommand::selfcheck, "selfcheck", "Check every timer against kernels of known length"},
    {Subcommand::profile, "profile", "Trace the selection with Nsight Systems, and cross-check it"},
    {Subcommand::tune, "tune", "Sweep the launch configurations of your own kernel"},
    {Subcommand::advise, "advise", "Watch a program, and say what would make it faster"},
    {Subcommand::capture, "capture", "Lift one launch out of a program, for tune"},
    {Subcommand::trial, "try", "Swap tune's winner into the program, and measure what it gains"},
    {Subcommand::debug, "debug", "Run the selection in this process, for a debugger"},
}};

bool takes_a_program(Subcommand subcommand) {
  return subcommand == Subcommand::advise || subcommand == Subcommand::capture ||
         subcommand == Subcommand::trial;
}

std::string overview() {
  std::string text = "Commands (each has its own --help):\n";
  for (const auto& each : subcommands) text += fmt::format("  {:<11}{}\n", each.name, each.purpose);
  return text +
         "\nExit codes: 0 done, 1 a case failed, 2 bad usage or input, 3 no usable GPU, "
         "130 interrupted.";
}

// CLI11's own range check lets NaN through, and its conversions wrap negative numbers.
CLI::Validator between(double low, double high, bool whole) {
  return {[=](const std::string& text) {
            const auto value = parse_real(text);
            const bool digits_only = text.find_first_not_of("0123456789") == std::string::npos;
            if (value && *value >= low && *value <= high && (digits_only || !whole)) {
              return std::string{};
            }
            return fmt::format("takes a {}number from {} to {}, not '{}'", whole ? "whole " : "",
                               low, high, shorten(text));
          },
          ""};
}

template <class T>
CLI::Option* add_optional(CLI::App& app, const char* name, std::optional<T>& target,
                          const char* help) {
  return app.add_option_function<T>(name, [&target](const T& value) { target = value; }, help);
}

void add_list(CLI::App& app, const char* name, Arguments& target, const char* help) {
  app.add_option(name, target, help)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_selection(CLI::App& app, Options& options) {
  app.add_option("--filter,--benchmark_filter", options.selection.filter,
                 "Only cases whose name matches; a leading - inverts")
      ->type_name("REGEX");
  add_list(app, "--axis", options.selection.axes,
           "Replace an axis: n=32,64  n=32:1024:+32  n=1Ki:64Mi:*2  mode=spin  block=32x8");
}

void add_device(CLI::App& app, Options& options) {
  app.add_option("--device", options.device, "The GPU's number, or for run: all (default 0)")
      ->type_name("N");
}

void add_measuring(CLI::App& app, Options& options) {
  add_device(app, options);
  add_optional(app, "--repetitions,--benchmark_repetitions", options.repetitions,
               "Fresh processes for each case (default 3; run adds more where they disagree)")
      ->check(between(1, 1000, true));
  add_optional(
      app, "--budget", options.budget_s,
      "The most seconds of sampling for a repetition of a case (default 0.1; a run without "
      "--repetitions starts from 0.008)")
      ->check(between(1e-6, 3600, false));
  add_optional(app, "--timeout", options.timeout_s, "Seconds before a case is killed (default 60)")
      ->check(between(1e-3, 1e6, false));
  add_optional(app, "--seed", options.seed,
               "For the order of cases, and their inputs apart from tune's (default 1)")
      ->check(between(0, 1e12, true));
  app.add_option("--out", options.out,
                 "Results folder; %h, %d and %r are the host, device and rank (default "
                 "results/<time>)")
      ->type_name("DIR");
  app.add_option("--trace", options.trace, "Also write a timeline for Perfetto")->type_name("FILE");
}

void add_profiling(CLI::App& app, Options& options) {
  app.add_option("--nsys", options.nsys, "The nsys to use")->type_name("PATH");
  app.add_option("--launches", options.launches, "Launches of each case in a trace (default 50)")
      ->check(between(1, 100'000, true));
}

void add_google_flags(CLI::App& app, Options& options, bool& list_only) {
  const CLI::IsMember formats{{"console", "json", "csv"}};
  const char* group = "As in Google Benchmark";
  app.add_flag("--benchmark_list_tests", list_only, "Only list the cases")->group(group);
  app.add_option("--benchmark_format", options.format, "What standard output gets")
      ->check(formats)
      ->group(group);
  app.add_option("--benchmark_out", options.extra_out, "A file that also gets the results")
      ->group(group);
  app.add_option("--benchmark_out_format", options.extra_out_format)->check(formats)->group(group);
}

Timer timer_named(const std::string& name) {
  if (const auto timer = parse_timer(name)) return *timer;
  throw UsageError{
      fmt::format("--timer takes kernel, event, graph, enqueue or host, not '{}'", shorten(name))};
}

// What a [[variant]] table can set too.
void add_variant(CLI::App& app, tune::VariantOptions& variant) {
  app.add_option("file", variant.file, "A .cu, .cuh, .ptx or .cubin file");
  app.add_option("--kernel", variant.kernel, "name, ns::name<float,TILE> or name(float*,int)");
  app.add_option("--entry", variant.entry,
                 "Instead of a kernel, a host function that launches the work");
  add_list(app, "--link", variant.links, "A library for --entry, such as cublas");
  app.add_option("--args", variant.arguments, "One entry a parameter: 'n, 2.0, in[n], inout[n]'");
  add_list(app, "--axis", variant.axes, "NAME=VALUES, or NAME=EXPRESSION of other axes");
  app.add_option("--block", variant.block,
                 "Values (32:1024:*2, 32x8) or an expression (TILE x TILE)");
  app.add_option("--grid", variant.grid, "Such as 'ceil(n/block.x)' or 'ceil(w/16) x ceil(h/16)'");
  app.add_option("--shared", variant.shared, "Bytes of dynamic shared memory, as an expression");
  app.add_option("--cluster", variant.cluster,
                 "Blocks in a cluster: values or an expression, as for --block");
  app.add_flag("--cooperative", variant.cooperative,
               "Launch so that the whole grid can synchronise");
  add_list(app, "--where", variant.constraints, "Keep only configurations for which this holds");
  add_list(app, "-D,--define", variant.defines, "NAME=VALUE; the value may use axes");
  add_list(app, "-I,--include", variant.includes, "A folder to search for headers");
  add_list(app, "--flag", variant.flags,
           "A compiler flag, which may use axes: --flag=-maxrregcount=regs");
  add_list(app, "--set", variant.symbols, "SYMBOL=FILL, for a __constant__ or __device__ variable");
  add_list(app, "--tunable", variant.tunable_axes,
           "An axis in --args that must not change the result");
  app.add_option("--bytes", variant.bytes, "Bytes moved, for GB/s (default: each buffer once)");
  app.add_option("--flops", variant.flops,
                 "Floating-point operations, for FLOP/s and the roofline");
}

void add_tuning(CLI::App& app, Options& options) {
  tune::Job& tune = options.tune;
  add_variant(app, tune.common);
  app.add_option("--capture", tune.capture,
                 "Instead of --args, the data and launch that capture took")
      ->type_name("DIR");
  add_list(app, "--expect", tune.expected, "A .npy file for each output, in order");
  app.add_option("--reference", tune.reference,
                 "A trusted variant, or a kernel or host function that takes the same --args");
  app.add_option("--reference-block", tune.reference_block, "Its block (default: the first swept)");
  app.add_option("--reference-grid", tune.reference_grid, "Its grid (default: as --grid)");
  add_optional(app, "--rtol", tune.relative_tolerance, "Relative tolerance (default: by type)")
      ->check(between(0, 1e300, false));
  add_optional(app, "--atol", tune.absolute_tolerance, "Absolute tolerance (default: by the data)")
      ->check(between(0, 1e300, false));
  add_list(app, "--problem", tune.problem_axes, "An axis that changes the result; ranked apart");
  const auto set_search = [&tune](const std::string& name) {
    tune.search = static_cast<tune::Search>(std::ranges::find(tune::search_names, name) -
                                            tune::search_names.begin());
  };
  app.add_option_function<std::string>("--search", set_search,
                                       "all (default), or guided by the times so far")
      ->check(CLI::IsMember{
          std::vector<std::string>{tune::search_names.begin(), tune::search_names.end()}});
  add_optional(app, "--max-configs", tune.max_configurations,
               "How many a guided search tries for each problem (default 200)")
      ->check(between(1, max_cases, true));
  add_optional(app, "--max-time", tune.max_time_s, "Seconds for a guided search")
      ->check(between(1e-3, 1e7, false));
  app.add_option("--margin", tune.margin_percent,
                 "The loss that a configuration may have to serve several sizes (default 5)")
      ->type_name("PERCENT")
      ->check(between(0, 1000, false));
  app.add_option("--only", tune.only, "Just these: variant=tiled,tile=32");
  app.add_flag("--no-race", tune.no_race,
               "Check and time every configuration in full, however slow");
  app.add_flag("--no-cache", tune.no_cache, "Compile everything anew");
  app.add_flag("--why", tune.why, "Compare the hardware counters of the best and a slower row");
  app.add_option("--explain", tune.explain, "As --why, for the best of these: tiled,tile=32");
  app.add_option("--against", tune.against, "The row to compare it with (default: the best)");
  app.add_flag("--resume", options.resume, "Finish the interrupted run in --out");
  app.add_option_function<std::string>(
      "--timer", [&tune](const std::string& name) { tune.timer = timer_named(name); },
      "kernel (default), event, graph, enqueue or host");
  app.add_flag("--dry-run", tune.dry_run, "Compile, check the arguments and print the plan");
  app.add_option("--arch", tune.architecture, "Such as sm_90 (default: that of the GPU)");
  app.add_flag("--profile", options.profile, "Also trace the sweep with Nsight Systems");
  app.add_option("--config", tune.config,
                 "A TOML file with any of these options, and [[variant]] tables");
}

void add_advising(CLI::App& app, Options& options) {
  advise::Options& advise = options.advise;
  app.footer(
      "The program and its arguments follow --. Its input, output and exit status pass through.");
  app.add_option("--out", options.out, "Results folder (default results/<time>)")->type_name("DIR");
  CLI::Option* from =
      app.add_option("--from", advise.from,
                     "Traces of PyTorch or Nsight Systems, or results of advise; needs no GPU")
          ->type_name("FOLDER|TRACE");
  app.add_option("--range", advise.range, "The range that starts each step")->type_name("NAME");
  app.add_option("--repetitions", advise.repetitions,
                 "Run it this many times, for launchbench-report compare")
      ->check(between(1, 1000, true))
      ->excludes(from);
  add_optional(app, "--delay", advise.delay_s, "Seconds before watching starts")
      ->check(between(0, 1e7, false))
      ->excludes(from);
  add_optional(app, "--duration", advise.duration_s, "Seconds to watch; the program then runs on")
      ->check(between(1e-3, 1e7, false))
      ->excludes(from);
  app.add_flag("--try-waits", advise.try_waits,
               "Run it once more, with waits that spin, yield and block in turns")
      ->excludes(from);
}

void add_capturing(CLI::App& app, Options& options) {
  program::CaptureOptions& capture = options.capture;
  app.footer(
      "The program and its arguments follow --. A capture holds the program's data and code.");
  app.add_option("--kernel", capture.kernel, "Part of the kernel's name, or its whole symbol")
      ->type_name("REGEX")
      ->required();
  app.add_option("--skip", capture.skip, "Launches of it to let pass first (default 0)")
      ->check(between(0, 1e12, true));
  app.add_option("--out", options.out, "A new or empty folder for the capture")
      ->type_name("DIR")
      ->required();
  app.add_option("--max-bytes", capture.most_bytes, "The most memory to take (default 2Gi)")
      ->type_name("SIZE");
  app.add_option("--max-wait", capture.longest_wait_s,
                 "Seconds to wait for the GPU before giving up (default 10; 2 for other streams)")
      ->check(between(1e-3, 1e6, false));
}

void add_trying(CLI::App& app, Options& options) {
  swapping::Options& trial = options.trial;
  app.footer(
      "The program and its arguments follow --. Its input, output and exit status pass through.");
  app.add_option("--from", trial.from, "The results of tune --capture; may be given several times")
      ->type_name("DIR")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->required();
  app.add_option("--out", options.out, "Results folder (default results/<time>)")->type_name("DIR");
  CLI::Option* keep = app.add_flag("--keep", trial.keeps, "Swap every launch, and measure nothing");
  app.add_option("--runners-up", trial.runners_up,
                 "Also try this many of the next best (default 0)")
      ->check(between(0, 3, true))
      ->excludes(keep);
  app.add_option("--seed", trial.seed, "Sets the order of the sides and the checks");
}

void add_options(CLI::App& app, Options& options, bool& list_only) {
  const Subcommand subcommand = options.subcommand;
  switch (subcommand) {
    case Subcommand::devices: return;
    case Subcommand::advise: add_advising(app, options); return;
    case Subcommand::capture: add_capturing(app, options); return;
    case Subcommand::trial: add_trying(app, options); return;
    case Subcommand::tune: add_tuning(app, options); break;
    case Subcommand::selfcheck: break;
    default: add_selection(app, options);
  }
  if (subcommand == Subcommand::selfcheck || subcommand == Subcommand::debug) {
    add_device(app, options);
    return;
  }
  app.add_flag("--quick", options.selection.quick,
               subcommand == Subcommand::tune ? "One short repetition"
                                              : "One short repetition, and fewer axis values");
  if (subcommand == Subcommand::list) {
    app.add_flag("--catalogue", options.catalogue, "Describe the families in Markdown instead");
    return;
  }
  add_measuring(app, options);
  add_profiling(app, options);
  if (subcommand == Subcommand::run) {
    app.add_flag("--resume", options.resume, "Finish the interrupted run in --out");
    app.add_flag("--tables", options.tables, "Print every table, even for a run of all cases");
    add_google_flags(app, options, list_only);
  }
}

// The command line and a config file both fill the options through it.
struct Parser {
  explicit Parser(const Described& described)
      : options{.subcommand = described.subcommand},
        app{described.purpose, std::string{"launchbench "} + described.name} {
    app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app.set_version_flag(
        "--version", fmt::format("launchbench {} ({})", build_info().version, build_info().commit));
    if (options.subcommand == Subcommand::run) app.footer(overview());
    add_options(app, options, list_only);
  }

  void parse(const Arguments& arguments) {
    app.parse(Arguments{arguments.rbegin(), arguments.rend()});
  }

  Options options;
  bool list_only{false};
  CLI::App app;
};

void refuse_unknown_google_flags(const Arguments& arguments, const CLI::App& app) {
  for (const auto& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (name.starts_with("--benchmark_") && app.get_option_no_throw(name) == nullptr) {
      throw UsageError{
          fmt::format("{} is not supported by '{}', which does its own sampling and "
                      "reporting; see --help",
                      shorten(name), app.get_name())};
    }
  }
}

// `given` has parsed the arguments.
Options with_config(const Described& described, const Arguments& arguments, const Parser& given) {
  const ConfigFile file{given.options.tune.config};
  std::set<std::string> from_config;
  const auto options_for = [&](const OptionValues& settings) {
    Parser parser{described};
    set_options(settings, file, parser.app);
    parser.parse(arguments);
    for (const ConfigEntry& entry : settings) {
      from_config.insert(entry.values.begin(), entry.values.end());
      if (entry.key == "out") parser.options.out_is_from_config = true;
    }
    return parser.options;
  };
  const ConfigSettings settings = settings_of(file, given.app);
  Options options = options_for(settings.of_the_job);
  for (const auto& [name, own] : settings.of_variants)
    options.tune.variants.emplace_back(options_for(own).tune.common).name = name;
  options.tune.from_config = std::move(from_config);
  return options;
}

std::optional<Options> parse_for(const Described& described, const Arguments& arguments) {
  Parser parser{described};
  Options& options = parser.options;
  refuse_unknown_google_flags(arguments, parser.app);
  try {
    parser.parse(arguments);
    if (!options.tune.config.empty()) return with_config(described, arguments, parser);
  } catch (const CLI::ExtrasError& error) {
    const char* hint = takes_a_program(described.subcommand) ? "; a program comes after --" : "";
    throw UsageError{std::string{error.what()} + hint};
  } catch (const CLI::Error& error) {
    if (error.get_exit_code() != 0) throw UsageError{error.what()};
    parser.app.exit(error);
    return std::nullopt;
  }
  if (parser.list_only) options.subcommand = Subcommand::list;
  if (options.subcommand == Subcommand::profile) options.profile = true;
  return options;
}

// The same job again, less what concerns only this run's results.
std::string repeat_command(const Arguments& arguments, const Options& options) {
  const std::set<std::string> with_value{"--out",         "--trace",       "--only",
                                         "--search",      "--max-configs", "--max-time",
                                         "--repetitions", "--explain",     "--against"};
  const std::set<std::string> alone{"--why", "--resume", "--profile", "--quick", "--no-race"};
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string name = arguments[i].substr(0, arguments[i].find('='));
    if (with_value.contains(arguments[i])) {
      ++i;
    } else if (!with_value.contains(name) && !alone.contains(name) &&
               (i != 1 || name != "profile")) {
      kept.push_back(quoted_for_shell(arguments[i]));
    }
  }
  return join(kept, " ") + (options.out_is_from_config ? " --out ''" : "");
}

}  // namespace

std::optional<Options> parse_options(const Arguments& arguments) {
  Arguments rest{arguments.begin() + 1, arguments.end()};
  if (rest.size() > 1 && rest[0] == "profile" && rest[1] == "tune") {
    rest.erase(rest.begin());
    rest.emplace_back("--profile");
  }
  const Described* described = subcommands.data();
  if (!rest.empty() && !rest.front().starts_with('-')) {
    described = std::ranges::find(subcommands, rest.front(), &Described::name);
    if (described == subcommands.end()) {
      throw UsageError{fmt::format("unknown command '{}'; see --help", shorten(rest.front()))};
    }
    rest.erase(rest.begin());
  }
  // A watched program's arguments are not ours to parse.
  const auto dashes =
      takes_a_program(described->subcommand) ? std::ranges::find(rest, "--") : rest.end();
  auto options = parse_for(*described, {rest.begin(), dashes});
  if (options) {
    if (dashes != rest.end()) options->advise.command.assign(dashes + 1, rest.end());
    options->capture.command = options->trial.command = options->advise.command;
    options->arguments = arguments;
    options->tune.timeout_s = options->timeout_s;
    options->tune.repeat_command = repeat_command(arguments, *options);
    options->command_line = fs::path{arguments.front()}.filename();
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      options->command_line += " " + quoted_for_shell(arguments[i]);
    }
    options->trial.command_line = options->command_line;
  }
  return options;
}

}  // namespace launchbench

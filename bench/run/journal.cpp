#include "run/journal.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/digest.hpp"
#include "core/json.hpp"
#include "core/toolkit.hpp"
#include "os/errors.hpp"

namespace launchbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Selection, filter, axes, quick)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JournalHeader, command, date, host, build, cases, case_count,
                                   selection, settings, repetitions, timeout_s, environment)

namespace {

constexpr int journal_version = 1;

std::string program_digest() {
  Digest digest;
  std::ifstream program{"/proc/self/exe", std::ios::binary};
  std::string chunk(std::size_t{1} << 16U, '\0');
  while (program) {
    program.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    digest.add({chunk.data(), static_cast<std::size_t>(program.gcount())});
  }
  return digest.text();
}

void require_same_run(const JournalHeader& stored, const JournalHeader& expected,
                      const fs::path& folder) {
  const auto refuse = [&](std::string_view cause) {
    throw UsageError{fmt::format("cannot resume {}: {}", folder.string(), cause)};
  };
  if (stored.build != expected.build) refuse("its journal was written by another build");
  if (stored.cases != expected.cases || stored.repetitions != expected.repetitions ||
      Json(stored.settings) != Json(expected.settings)) {
    refuse("it was started with other cases or options, as: " + stored.command);
  }
  if (stored.environment != expected.environment) {
    refuse("it was started with other CUDA variables: " + dump(stored.environment));
  }
  if (stored.host != expected.host) refuse("it was started on another machine, " + stored.host);
}

}  // namespace

JournalHeader describe_run(const std::string& command, const Selection& selection,
                           const Plan& plan) {
  Digest cases;
  for (const Case& subject : plan.cases) cases.add(subject.name);
  const std::time_t now = std::time(nullptr);
  return {.command = command,
          .date = fmt::format("{:%Y-%m-%dT%H:%M:%S}+00:00", fmt::gmtime(now)),
          .host = host_name(),
          .build = program_digest(),
          .cases = cases.text(),
          .case_count = plan.cases.size(),
          .selection = selection,
          .settings = plan.settings,
          .repetitions = plan.repetitions,
          .timeout_s = plan.timeout_s,
          .environment = timing_variables()};
}

JournalHeader read_journal_header(const fs::path& folder) {
  const fs::path path = folder / journal_file;
  std::ifstream file{path};
  std::string line;
  if (!fs::is_regular_file(path) || !std::getline(file, line)) {
    throw UsageError{fmt::format("nothing to resume: {} is missing or empty", path.string())};
  }
  try {
    const Json first = Json::parse(line);
    if (const int version = first.at("journal"); version > journal_version) {
      throw UsageError{fmt::format("{} has format version {}; this launchbench reads up to {}",
                                   path.string(), version, journal_version)};
    }
    return first.at("run").get<JournalHeader>();
  } catch (const Json::exception&) {
    throw UsageError{fmt::format("{} is not a launchbench journal", path.string())};
  }
}

void require_no_results(const fs::path& folder, std::string_view advice) {
  const fs::path journal = folder / journal_file;
  if (fs::exists(folder / "results.json") || fs::exists(folder / "results.csv") ||
      (fs::exists(journal) && !fs::is_empty(journal))) {
    throw UsageError{
        fmt::format("{} already holds results; choose another --out{}", folder.string(), advice)};
  }
}

Journal::Journal(const fs::path& folder, JournalHeader header, int open_flags)
    : path_{folder / journal_file},
      file_{open(path_.c_str(), O_RDWR | O_APPEND | O_CLOEXEC | open_flags, 0666)},
      header_{std::move(header)} {
  if (file_.get() < 0) {
    throw UsageError{fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno))};
  }
  // Some network file systems have no locks; only a refusal means that another run is there.
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError{fmt::format("another run is using {}; choose another --out", folder.string())};
  }
}

Journal Journal::create(const fs::path& folder, const JournalHeader& header) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw UsageError{fmt::format("cannot create {}: {}", folder.string(), error.message())};
  }
  // A refusal must not leave a new journal beside someone else's results.
  if (!fs::exists(folder / journal_file)) require_no_results(folder);
  Journal journal{folder, header, O_CREAT};
  require_no_results(folder, ", or continue them with --resume");
  journal.entries_.resize(header.case_count);
  try {
    journal.append_line(dump({{"journal", journal_version}, {"run", header}}));
  } catch (const std::system_error& failure) {
    throw UsageError{failure.what()};
  }
  return journal;
}

Journal Journal::resume(const fs::path& folder, const JournalHeader& expected) {
  Journal journal{folder, read_journal_header(folder), 0};
  require_same_run(journal.header_, expected, folder);
  journal.entries_.resize(expected.case_count);
  std::ifstream file{journal.path_};
  std::string line;
  // A line that reaches the end of the file without its newline was cut short.
  for (std::size_t number = 1; std::getline(file, line) && !file.eof(); ++number) {
    try {
      if (number > 1) journal.load_line(line);
    } catch (const std::exception&) {
      throw UsageError{fmt::format("line {} of {} is damaged; delete that line to measure it again",
                                   number, journal.path_.string())};
    }
    journal.size_ += line.size() + 1;
  }
  if (journal.size_ == 0) throw UsageError{journal.path_.string() + " ends within its first line"};
  fs::resize_file(journal.path_, journal.size_);
  return journal;
}

void Journal::load_line(const std::string& line) {
  const Json entry = Json::parse(line);
  if (entry.contains("device")) {
    device_ = entry.at("device").get<Device>();
    return;
  }
  const bool measured = entry.at("record").get<Record>().outcome == Outcome::measured;
  const VisitCost cost{entry.value("seconds", 0.0), entry.value("start_seconds", 0.0),
                       entry.value("ended_worker", false)};
  const Entry place{size_, line.size(), entry.at("repetition"), measured, cost};
  if (entry.contains("pass")) {
    passes_[{entry.at("case"), entry.at("pass"), place.repetition}] = place;
  } else {
    entries_.at(entry.at("index")).push_back(place);
  }
}

void Journal::set_device(const Device& device) {
  if (device_ && (device_->uuid != device.uuid || device_->driver != device.driver)) {
    throw UsageError{fmt::format(
        "{} comes from another GPU or driver: {} ({}, driver {}), not {} ({}, driver {})",
        path_.string(), device_->name, device_->uuid, device_->driver, device.name, device.uuid,
        device.driver)};
  }
  // Only a worker with a context knows the tick, and the first one may have had none.
  if (device_ && (device_->tick_ns > 0 || device.tick_ns == 0)) return;
  append_line(dump({{"device", device}}));
  device_ = device;
}

void Journal::append(std::size_t index, const std::string& name, int repetition,
                     const Visit& visit) {
  const std::size_t offset = size_;
  append_line(dump({{"index", index},
                    {"case", name},
                    {"repetition", repetition},
                    {"seconds", visit.cost.seconds},
                    {"start_seconds", visit.cost.start_seconds},
                    {"ended_worker", visit.cost.ended_worker},
                    {"record", visit.record}}));
  entries_.at(index).push_back(
      {offset, size_ - offset, repetition, visit.record.outcome == Outcome::measured, visit.cost});
}

void Journal::append_line(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const auto written = write(file_.get(), rest.data(), rest.size());
    if (written < 0) {
      const int cause = errno;
      std::error_code ignored;
      fs::resize_file(path_, size_, ignored);
      errno = cause;
      throw_file_error("cannot write", path_);
    }
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  size_ += line.size();
}

bool Journal::wants(std::size_t index, int repetition) const {
  return std::ranges::none_of(entries_.at(index), [&](const Entry& entry) {
    return entry.repetition == repetition || !entry.measured;
  });
}

Record Journal::read(const Entry& entry) const {
  std::string line(entry.length, '\0');
  if (pread(file_.get(), line.data(), line.size(), static_cast<off_t>(entry.offset)) < 0)
    throw_file_error("cannot read", path_);
  return Json::parse(line).at("record").get<Record>();
}

std::vector<Record> Journal::records(std::size_t index) const {
  std::vector<Record> found;
  for (const Entry& entry : entries_.at(index)) found.push_back(read(entry));
  return found;
}

std::optional<Visit> Journal::find(std::size_t index, int repetition) const {
  const std::vector<Entry>& own = entries_.at(index);
  const auto entry = std::ranges::find(own, repetition, &Entry::repetition);
  return entry == own.end() ? std::nullopt : std::optional{Visit{read(*entry), entry->cost}};
}

void Journal::append_pass(const std::string& name, const std::string& pass, int repetition,
                          const Record& record) {
  const std::size_t offset = size_;
  append_line(
      dump({{"case", name}, {"pass", pass}, {"repetition", repetition}, {"record", record}}));
  passes_[{name, pass, repetition}] = {offset, size_ - offset, repetition,
                                       record.outcome == Outcome::measured};
}

std::optional<Record> Journal::find_pass(const std::string& name, const std::string& pass,
                                         int repetition) const {
  const auto found = passes_.find({name, pass, repetition});
  return found == passes_.end() ? std::nullopt : std::optional{read(found->second)};
}

}  // namespace launchbench

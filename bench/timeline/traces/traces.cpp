#include "timeline/traces/traces.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <regex>
#include <set>

#include "core/text.hpp"
#include "timeline/traces/assembly.hpp"
#include "timeline/traces/nsight_trace.hpp"
#include "timeline/traces/pytorch_trace.hpp"

namespace launchbench::timeline {
namespace {

// Of one trace in several forms, the one that comes first here is read.
constexpr std::array endings{".json", ".json.gz", ".sqlite", ".sqlite.gz", ".nsys-rep", ".qdrep"};

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char each) { return std::tolower(each); });
  return text;
}

std::vector<fs::path> files_named_like_traces(const fs::path& folder) {
  std::vector<fs::path> found;
  std::set<std::string> stems;
  for (const std::string_view ending : endings) {
    for (const fs::path& path : fs::directory_iterator{folder}) {
      const std::string name = path.filename();
      if (name.starts_with('.') || !lower_case(name).ends_with(ending)) continue;
      const std::string stem = name.substr(0, name.size() - ending.size());
      if (fs::is_regular_file(path) && stems.insert(stem).second) found.push_back(path);
    }
  }
  return found;
}

std::optional<int> rank_in_the_name(const fs::path& path) {
  static const std::regex rank{"rank[-_.=]?([0-9]{1,9})", std::regex::icase};
  for (const std::string name : {path.filename(), path.parent_path().filename()}) {
    if (std::smatch match; std::regex_search(name, match, rank)) return std::stoi(match[1]);
  }
  return std::nullopt;
}

// A worker that was given no name is called HOST_PID.
std::string host_in_the_name(const fs::path& path) {
  static const std::regex unnamed{"(.+)_[0-9]+"};
  const std::string worker = writer_of(path).filename();
  std::smatch match;
  const bool is_unnamed = worker != path.filename() && std::regex_match(worker, match, unnamed);
  return is_unnamed && !rank_in_the_name(path) ? match[1].str() : "";
}

void unpack(TraceFile& file, const fs::path& to) {
  write_file(to, [&](std::ostream& out) {
    std::string part(std::size_t{1} << 20U, '\0');
    while (const std::size_t bytes = file.read(part))
      out.write(part.data(), static_cast<std::streamsize>(bytes));
  });
}

std::vector<TraceEvents> events_in(const fs::path& path, const ReadingProgress& progress) {
  if (!fs::is_regular_file(path))
    throw UsageError{fs::exists(path) ? "it is no regular file" : "there is no such file"};
  std::string start(4096, '\0');
  start.resize(GzipFile{path}.read(start));
  if (start.empty()) throw UsageError{"it is empty, or cut off at its start"};
  TraceFile file{path, progress};

  const bool is_sqlite = start.starts_with("SQLite format 3");
  if (is_sqlite && !file.is_gzipped()) return read_nsight_export(path, progress);
  const std::string ending = lower_case(path.extension());
  if (is_sqlite || ending == ".nsys-rep" || ending == ".qdrep") {
    const TemporaryFolder scratch;
    const fs::path copy = scratch.path() / "export.sqlite";
    is_sqlite ? unpack(file, copy) : export_nsight_report(path, copy);
    return read_nsight_export(copy, progress);
  }
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != start.npos && start[first] != '{' && start[first] != '[') {
    throw NoUsableTrace{
        "it is neither the JSON of PyTorch's profiler nor an SQLite export of Nsight Systems, "
        "plain or gzipped. Record one with export_chrome_trace, or with nsys profile"};
  }
  std::vector<TraceEvents> one;
  one.push_back(read_pytorch_trace(file));
  return one;
}

}  // namespace

std::vector<fs::path> traces_in(const fs::path& folder) {
  std::vector<fs::path> found = files_named_like_traces(folder);
  if (found.empty()) {
    for (const fs::path& inner : fs::directory_iterator{folder}) {
      if (fs::is_directory(inner))
        std::ranges::copy(files_named_like_traces(inner), std::back_inserter(found));
    }
  }
  std::ranges::sort(found, [](const fs::path& one, const fs::path& other) {
    return strverscmp(one.c_str(), other.c_str()) < 0;
  });
  return found;
}

// TensorBoard's handler names its files WORKER.TIME.pt.trace.json.
fs::path writer_of(const fs::path& trace) {
  static const std::regex time{R"(\.[0-9]{10,}\.pt\.trace\.json(\.gz)?$)"};
  return trace.parent_path() / std::regex_replace(trace.filename().string(), time, "");
}

std::vector<Timeline> read_trace(const fs::path& path, const std::string& step_range,
                                 const ReadingProgress& progress) {
  const auto with_the_name = [&](const std::exception& error) {
    return fmt::format("{} cannot be used: {}", path.string(), error.what());
  };
  try {
    std::vector<TraceEvents> processes = events_in(path, progress);
    std::vector<Timeline> timelines;
    for (TraceEvents& events : processes) {
      Process& process = events.process;
      process.program = path.filename();
      if (process.host.empty()) process.host = host_in_the_name(path);
      if (!process.rank && processes.size() == 1) process.rank = rank_in_the_name(path);
      timelines.push_back(assemble(std::move(events), step_range));
    }
    return timelines;
  } catch (const NoUsableTrace& error) {
    throw NoUsableTrace{with_the_name(error)};
  } catch (const UsageError& error) {
    throw UsageError{with_the_name(error)};
  }
}

}  // namespace launchbench::timeline

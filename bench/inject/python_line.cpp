#include "inject/python_line.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <sstream>

namespace launchbench::inject {
namespace {

constexpr std::size_t most_bytes = 65'536;

// A framework has let go of the interpreter's lock by now, and taking it back could deadlock.
// This is what faulthandler calls from a signal handler, so it needs no lock.
std::string traceback() {
  static const auto thread_state =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  static const auto dump =
      reinterpret_cast<void (*)(int, void*)>(dlsym(RTLD_DEFAULT, "_Py_DumpTraceback"));
  void* const thread = thread_state != nullptr && dump != nullptr ? thread_state() : nullptr;
  if (thread == nullptr) return "";
  std::string text(most_bytes, '\0');
  const int file = memfd_create("traceback", MFD_CLOEXEC);
  if (file < 0) return "";
  dump(file, thread);
  const ssize_t length = pread(file, text.data(), text.size(), 0);
  close(file);
  text.resize(length > 0 ? static_cast<std::size_t>(length) : 0);
  return text;
}

// Under a limit on the size of files, even one in memory could end the program by a signal.
bool may_write_files() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur > 4 * most_bytes;
}

struct Line {
  std::string file;
  std::string number;
  std::string function;
};

// From:   File "/app/model.py", line 31 in forward
std::optional<Line> parsed(const std::string& text) {
  constexpr std::string_view before_number = "\", line ";
  constexpr std::string_view before_function = " in ";
  const std::size_t file_end = text.rfind(before_number);
  const std::size_t number_end = text.find(before_function, file_end);
  if (number_end == std::string::npos) return std::nullopt;
  const std::size_t file_start = text.find('"') + 1;
  const std::size_t number_start = file_end + before_number.size();
  return Line{text.substr(file_start, file_end - file_start),
              text.substr(number_start, number_end - number_start),
              text.substr(number_end + before_function.size())};
}

bool is_installed(const Line& line) {
  return line.file.find("/lib/python3") != std::string::npos ||
         line.file.find("-packages/") != std::string::npos || line.file.starts_with("<frozen");
}

}  // namespace

std::string python_line() {
  if (!may_write_files()) return "";
  std::istringstream lines{traceback()};
  std::optional<Line> chosen;
  for (std::string text; std::getline(lines, text);) {
    const auto line = parsed(text);
    if (line && (!chosen || !is_installed(*line))) chosen = line;
    if (chosen && !is_installed(*chosen)) break;
  }
  if (!chosen) return "";
  const std::string file = std::filesystem::path{chosen->file}.filename();
  return chosen->function + " (" + file + ":" + chosen->number + ")";
}

}  // namespace launchbench::inject

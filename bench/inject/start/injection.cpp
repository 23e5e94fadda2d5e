// The driver loads this library into the program during cuInit. Whatever goes wrong, the program
// runs on.
#include <cstdio>
#include <cstdlib>

#include "inject/capture/capturer.hpp"
#include "inject/log/logger.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  namespace inject = launchbench::inject;
  namespace capture_format = launchbench::capture_format;
  try {
    if (const char* log = std::getenv(inject::log_variable)) {
      inject::start_logging(nlohmann::json::parse(log).get<inject::LogOrders>());
    } else if (const char* capture = std::getenv(capture_format::capture_variable)) {
      inject::start_capturing(nlohmann::json::parse(capture).get<capture_format::CaptureOrders>());
    }
  } catch (const std::exception& error) {
    // The tool has no file yet to say it in.
    std::fprintf(stderr, "launchbench: this process is not watched: %s\n", error.what());
  }
  return 1;
}

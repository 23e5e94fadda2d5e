// The side of the program that touches the GPU.
#pragma once

#include <map>
#include <string>

#include "run/protocol.hpp"
#include "worker/execute.hpp"

namespace launchbench {

class Worker {
 public:
  /// `bodies` are for cases that no declared benchmark makes, by the key in Case::body.
  explicit Worker(std::map<std::string, Body> bodies = {});

  /// Answers a supervisor on this socket until it hangs up. It may then end the process.
  void serve(int socket);
  /// Runs a case with no supervisor, for a debugger.
  Execution run_here(const Case& subject, const Settings& settings);

 private:
  [[nodiscard]] const Body& body_of(const Case& subject) const;
  Execution execute(const Case& subject, const Settings& settings);
  Reply answer(const Request& request, Channel& channel);
  Reply answer_case(const Case& subject, const Settings& settings, Channel& channel);

  WorkerGpu gpu_;
  std::map<std::string, Body> bodies_;
};

}  // namespace launchbench

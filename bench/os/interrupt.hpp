#pragma once

namespace launchbench {

/// Makes SIGINT, SIGTERM and SIGHUP a request to stop, and a file-size limit a write error.
void catch_interrupts();
/// Throws Interrupted once a stop has been requested.
void throw_if_interrupted();

}  // namespace launchbench

#pragma once

namespace launchbench {

/// Undoes what a parent may have left that would break a run: an ignored SIGCHLD, blocked signals
/// and closed standard streams.
void reset_inherited_state();
/// Makes SIGINT, SIGTERM, SIGQUIT and SIGHUP a request to stop, and a closed pipe or a file-size
/// limit a write error.
void catch_interrupts();
/// For a child, which only its parent may stop: a scheduler signals each process of a job in turn.
void ignore_interrupts();
bool was_interrupted();
/// Throws Interrupted once a stop has been requested.
void throw_if_interrupted();

}  // namespace launchbench

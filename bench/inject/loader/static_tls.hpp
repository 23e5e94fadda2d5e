// A library such as jemalloc needs more static thread-local storage than the loader has spare
// under LD_AUDIT, and the program would not start. More room for every program would come out of
// each thread's stack. So a program that needs it is started again with it, before it has run.
#pragma once

#include <link.h>

namespace launchbench::inject {

/// For each module that is loaded before the program runs. It may not return.
void make_room_for_tls_of(const link_map& module);

}  // namespace launchbench::inject

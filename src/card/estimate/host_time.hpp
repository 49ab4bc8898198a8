#pragma once

namespace axisfold::ascend::estimate {

/// Prints what both stages of a call to the card library take on this CPU, without its launches.
void print_host_times();

}  // namespace axisfold::ascend::estimate

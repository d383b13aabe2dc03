// Marks what the shared library exports. Everything else in it is hidden.
#pragma once

/// Goes before each public function that is not defined in its header, and on each exception class.
#define DTRANS_API __attribute__((visibility("default")))

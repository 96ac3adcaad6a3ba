// An elementwise expression, written once, that runs as one kernel.
#pragma once

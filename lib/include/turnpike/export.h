/* Marks the symbols that the shared library exports. Valid in C and C++. */
#ifndef TURNPIKE_EXPORT_H_
#define TURNPIKE_EXPORT_H_

#if defined(_WIN32) && defined(TURNPIKE_BUILDING_SHARED)
#define TURNPIKE_API __declspec(dllexport)
#elif defined(__GNUC__) && defined(TURNPIKE_BUILDING_SHARED)
#define TURNPIKE_API __attribute__((visibility("default")))
#else
#define TURNPIKE_API
#endif

#endif /* TURNPIKE_EXPORT_H_ */

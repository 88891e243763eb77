// SPDX-License-Identifier: GPL-2.0-only
// Owners of kernel memory. Allocation may sleep and may fail; it never enters a file system.
#pragma once

#include <new>
#include <rpcrdma/base/result.hpp>
#include <rpcrdma/base/span.hpp>
#include <rpcrdma/base/unique.hpp>
#include <rpcrdma/shim/memory.h>
#include <utility>

namespace rpcrdma {

using Page = ::page;

inline constexpr u32 page_size = LAYOUT_PAGE_SIZE;

// Not for highmem pages.
inline Bytes page_bytes(Page *page)
{
	return {shim_page_address(page), page_size};
}

inline void put_page(Page *page)
{
	shim_page_put(page);
}

inline void put_pages(Span<Page *> pages)
{
	shim_pages_put(pages.data(), pages.size());
}

template <class T>
void unmake(T *object)
{
	object->~T();
	shim_free(object);
}

struct Unmake {
	static void dispose(auto *object) { unmake(object); }
};

template <class T>
using Owned = Unique<T, Unmake>;

template <class T, class... Arguments>
Result<Owned<T>> make_with(shim_effort effort, Arguments &&...arguments)
{
	void *memory = shim_alloc(sizeof(T), effort);

	if (!memory)
		return Errno::no_memory;
	return Owned<T>(new (memory) T(std::forward<Arguments>(arguments)...));
}

// For an object that its caller cannot do without.
template <class T, class... Arguments>
Result<Owned<T>> make(Arguments &&...arguments)
{
	return make_with<T>(SHIM_PATIENT, std::forward<Arguments>(arguments)...);
}

// Uninitialised.
template <class T>
class Array : Pinned {
public:
	~Array() { free_leaked(elements_.data()); }

	// Both keep the old elements if they fail, and drop them if they succeed. A device, and
	// GSS, need memory that is physically contiguous.
	Result<> allocate(u32 count, shim_effort effort)
	{
		return adopt(shim_alloc(count * sizeof(T[1]), effort), count);
	}

	Result<> allocate_contiguous(u32 count, shim_effort effort)
	{
		return adopt(shim_alloc_contiguous(count * sizeof(T[1]), effort), count);
	}

	Span<T> span() const { return elements_; }
	void swap(Array &other) { std::swap(elements_, other.elements_); }

	// For memory that a kernel object carries for us.
	T *leak() { return std::exchange(elements_, {}).data(); }
	static void free_leaked(T *memory) { shim_free(static_cast<void *>(memory)); }

private:
	Result<> adopt(void *memory, u32 count)
	{
		if (!memory)
			return Errno::no_memory;
		free_leaked(elements_.data());
		elements_ = {static_cast<T *>(memory), count};
		return Done{};
	}

	Span<T> elements_;
};

// Physically contiguous bytes, uninitialised. More than a page do not come from a slab, where the
// few that outlast a burst would keep the room of many others.
class Block : Pinned {
public:
	~Block()
	{
		if (bytes_.size() > page_size)
			shim_block_free(bytes_.data(), bytes_.size());
		else
			shim_free(bytes_.data());
	}

	// Once.
	Result<> allocate(u32 size, shim_effort effort)
	{
		void *memory = size > page_size ? shim_block_alloc(size, effort)
						: shim_alloc_contiguous(size, effort);

		if (!memory)
			return Errno::no_memory;
		bytes_ = {static_cast<u8 *>(memory), size};
		return Done{};
	}

	Bytes bytes() const { return bytes_; }

private:
	Bytes bytes_;
};

// Room for a kernel object whose size only the build knows.
template <class T, u32 size>
class Opaque : Pinned {
public:
	T *get() { return reinterpret_cast<T *>(storage_); }

private:
	alignas(u64) u8 storage_[max(size, 1U)]{};
};

// While it lives, the kernel's own allocations in this thread enter no file system.
class NoFsScope : Pinned {
public:
	~NoFsScope() { shim_nofs_leave(saved_); }

private:
	u32 saved_ = shim_nofs_enter();
};

// While it lives, this thread may allocate from the emergency reserves.
class ReservesScope : Pinned {
public:
	~ReservesScope() { shim_reserves_leave(saved_); }

private:
	u32 saved_ = shim_reserves_enter();
};

} // namespace rpcrdma

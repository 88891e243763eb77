// SPDX-License-Identifier: GPL-2.0-only
// An intrusive list. An element derives from ListNode, once for each list it can be on at a time.
#pragma once

#include <rpcrdma/base/types.hpp>
#include <utility>

namespace rpcrdma {

template <class Tag = void>
class ListNode : Pinned {
	template <class, class>
	friend class List;

	ListNode *next_ = this;
	ListNode *previous_ = this;
};

template <class T, class Tag = void>
class List {
	using Node = ListNode<Tag>;

public:
	class Iterator {
	public:
		explicit Iterator(Node *node) : node_(node) {}

		T &operator*() const { return element_of(node_); }
		void operator++() { node_ = node_->next_; }
		bool operator==(const Iterator &) const = default;

	private:
		friend class List;

		Node *node_;
	};

	Iterator begin() { return Iterator(head_.next_); }
	Iterator end() { return Iterator(&head_); }
	bool empty() const { return head_.next_ == &head_; }
	const T *front() const { return empty() ? nullptr : &element_of(head_.next_); }
	T *front() { return empty() ? nullptr : &element_of(head_.next_); }
	T *back() { return empty() ? nullptr : &element_of(head_.previous_); }

	// Walks the list.
	u32 count() const
	{
		u32 found = 0;

		for (const Node *node = head_.next_; node != &head_; node = node->next_)
			found++;
		return found;
	}

	void push_front(T &element) { insert_before(*head_.next_, element); }
	void push_back(T &element) { insert_before(head_, element); }

	T *pop_front()
	{
		if (empty())
			return nullptr;

		T &element = *begin();
		remove(element);
		return &element;
	}

	void remove(T &element)
	{
		Node &node = element;

		link(*node.previous_, *node.next_);
		link(node, node);
	}

	void take_all(List &other) { take_until(other, other.end()); }

	// Appends the elements that the other list has before this place.
	void take_until(List &other, Iterator end)
	{
		Node &first = *other.head_.next_;
		Node &last = *end.node_->previous_;

		if (&first == end.node_)
			return;
		link(other.head_, *end.node_);
		link(*head_.previous_, first);
		link(last, head_);
	}

	// Removes each element and passes it to the function, which must not use this list.
	void hand_over_each(auto function)
	{
		Node *next = head_.next_;

		link(head_, head_);
		while (next != &head_) {
			Node *node = std::exchange(next, next->next_);

			link(*node, *node);
			function(element_of(node));
		}
	}

private:
	// The kernel's flags have the compiler test both pointers for null, unless it is told.
	static T &element_of(Node *node)
	{
		if (!node)
			__builtin_unreachable();

		T *element = static_cast<T *>(node);
		if (!element)
			__builtin_unreachable();
		return *element;
	}

	static void link(Node &before, Node &after)
	{
		before.next_ = &after;
		after.previous_ = &before;
	}

	static void insert_before(Node &successor, Node &node)
	{
		link(*successor.previous_, node);
		link(node, successor);
	}

	Node head_;
};

} // namespace rpcrdma

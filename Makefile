# SPDX-License-Identifier: GPL-2.0-only
#
# The user's targets. Kbuild describes the module; Documentation/testing.md the rest.

KDIR ?= /lib/modules/$(shell uname -r)/build
# The series of Debian's kernel that the guests run.
export KERNEL ?= 6.12

.PHONY: module clean demo shell test test-full kunit lint format help rig-packages test-packages

module:
	@test -f "$(KDIR)/Makefile" || { \
		echo "error: no kernel headers in $(KDIR)." >&2; \
		echo "Install them (Debian: linux-headers-$$(uname -r)), or give KDIR=<headers>." >&2; \
		echo "'make demo' needs neither: it builds and runs the module under QEMU." >&2; \
		exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	@test -f "$(KDIR)/Makefile" || { \
		echo "error: no kernel headers in $(KDIR); give the KDIR= of the build." >&2; \
		exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) clean

demo: rig-packages
	@selftests/demo

shell: rig-packages
	@selftests/pair up --shell

test: test-packages
	@selftests/run quick

test-full: test-packages
	@selftests/run full

kunit lint: test-packages
	@selftests/run $@

format: test-packages
	@scripts/lint.sh format

rig-packages test-packages:
	@scripts/install-packages.sh $(@:-packages=)

help:
	@echo 'make [KDIR=<headers>]  build rpcrdma.ko, by default for the running kernel'
	@echo 'make clean             remove what that built'
	@echo 'make demo              copy files over NFS/RDMA between two QEMU guests'
	@echo 'make shell             the same guests, with a prompt'
	@echo 'make test              lint, build checks, KUnit and a subset of the scenarios'
	@echo 'make test-full         the same with every scenario, NFS version and pairing'
	@echo 'make kunit, make lint  those parts alone'
	@echo 'make format            lay out the C++ as lint wants it'

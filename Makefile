# SPDX-License-Identifier: GPL-2.0-only
#
# The user's targets. Kbuild describes the module; Documentation/testing/testing.md the rest.

KDIR ?= /lib/modules/$(shell uname -r)/build
# The series of Debian's kernel that the guests run, out of these.
KERNELS := $(shell grep -o '^[0-9.]*' shim/compat/tested-kernels)
export KERNEL ?= 6.12

.PHONY: module clean demo shell test test-full unit kunit lint format help rig-packages test-packages
.PHONY: matrix soak coverage mutants test-hosts bench bench-hosts
.PHONY: deb deb-packages rpm rpm-packages install uninstall test-install

module:
	@test -f "$(KDIR)/Makefile" || { \
		echo "error: no kernel headers in $(KDIR)." >&2; \
		echo "Install them (linux-headers-$$(uname -r), or kernel-devel), or give KDIR=<headers>." >&2; \
		echo "'make demo' needs neither: it builds and runs the module under QEMU." >&2; \
		exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

# Without Kbuild, since the headers of the build may be gone.
products := *.o *.ko *.mod *.mod.c *.s .*.cmd .*.d Module.symvers modules.order
clean:
	@find . -name .git -prune -o -type f \( -false $(products:%=-o -name '%') \) -exec rm {} +
	@rm -rf generated .tmp_*

deb: deb-packages
	@packaging/build-debs.sh dist

rpm: rpm-packages
	@packaging/build-rpms.sh dist

install uninstall:
	@packaging/install.sh $@

demo: rig-packages
	@selftests/demo

shell: rig-packages
	@selftests/pair up --shell

test: test-packages
	@selftests/run quick

test-full: test-packages
	@selftests/run full

test-install: test-packages
	@selftests/test-install

bench: test-packages
	@selftests/benchmark $(PARTS)

host-options = --client '$(CLIENT)' --server '$(SERVER)' --export '$(EXPORT)' --mount '$(MOUNT)' \
	$(if $(ADDRESS),--server-address '$(ADDRESS)') $(if $(MODULE),--module '$(MODULE)') \
	$(if $(SSH_CONFIG),--ssh-config '$(SSH_CONFIG)') $(if $(filter 1,$(DISRUPTIVE)),--disruptive)
test-hosts bench-hosts:
	$(foreach name,CLIENT SERVER EXPORT MOUNT,$(if $($(name)),,$(error $(name)= is missing; see 'make help')))
	$(if $(filter-out 0 1,$(DISRUPTIVE)),$(error DISRUPTIVE must be 0 or 1))
	@selftests/$@ $(host-options) $(ARGS)

matrix: test-packages
	@failed=; for series in $(KERNELS); do \
		echo "== Linux $$series"; \
		KERNEL=$$series selftests/run build matrix contracts || failed="$$failed $$series"; \
	done; \
	test -z "$$failed" || { echo "error: tests failed on Linux$$failed" >&2; exit 1; }

soak: test-packages
	@selftests/run --resume $(if $(STAGES),$(STAGES:%=soak-%),soak)

coverage: test-packages
	@selftests/sim/run coverage

mutants: test-packages
	@selftests/sim/run mutants
	@selftests/run dma-mutants

unit kunit lint: test-packages
	@selftests/run $@

format: test-packages
	@scripts/lint.sh format

deb-packages rpm-packages rig-packages test-packages:
	@scripts/install-packages.sh $(@:-packages=)

help:
	@echo 'make [KDIR=<headers>]  build rpcrdma.ko, by default for the running kernel'
	@echo 'make clean             remove what that built'
	@echo 'make deb, make rpm     build the packages of that family into dist/'
	@echo 'sudo make install      install the module, through DKMS, and nfsrdma without a package'
	@echo 'sudo make uninstall    remove them again'
	@echo 'make demo              copy files over NFS/RDMA between two QEMU guests'
	@echo 'make shell             the same guests, with a prompt'
	@echo 'make test              lint, unit tests, build checks, KUnit and a subset of the scenarios'
	@echo 'make test-full         the same with nearly all scenarios, in more versions and pairings'
	@echo 'make test KERNEL=6.1   the same on another series of Linux: $(KERNELS)'
	@echo 'make test-install      install, upgrade the kernel and uninstall in fresh Debian guests'
	@echo 'make test-hosts CLIENT=root@a SERVER=root@b EXPORT=/srv/x MOUNT=/mnt/x [DISRUPTIVE=1]'
	@echo '                       the interoperability scenarios on two hosts of yours, over ssh'
	@echo 'make bench [PARTS=..]  measure this module beside the stock one. The parts:'
	@echo '                       adapter iommu mappings poll latency (and only if named: profile poll-limits)'
	@echo '                       and on soft-RoCE: instructions sides clock memory scaling crowd locks'
	@echo 'make bench-hosts ..    rates and latencies on two hosts, named as for test-hosts'
	@echo 'make matrix            build checks and interoperability scenarios on each series'
	@echo 'make soak [STAGES=..]  hours of faults; goes on where it stopped. The stages:'
	@echo '                       simulator coverage mutants fuzz stock debug'
	@echo 'make coverage          the lines of C++ that the simulator reaches'
	@echo 'make mutants           plant bugs, and see the simulator and the emulated adapter catch them'
	@echo 'make unit              the tests of nfsrdma and of the test runner, which need no guest'
	@echo 'make kunit, make lint  those parts alone'
	@echo 'make format            lay out the C++ as lint wants it'

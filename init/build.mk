# `make install` is install-device, install-analysis and install-static. INIT is systemd or upstart.

INIT ?= systemd
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
# The bus looks for policies in these two places only.
BUSPOLICYDIR ?= $(if $(filter /usr,$(PREFIX)),/usr/share,$(SYSCONFDIR))/dbus-1/system.d

# Lists of SOURCE:DESTINATION. A source that ends in .in has its @NAME@ filled in.
DEVICE_PROGRAMS = $(BUILD)/ringtapd:$(SBINDIR)/ringtapd $(BUILD)/ringtap:$(BINDIR)/ringtap
ANALYSIS_PROGRAMS = $(BUILD)/ringtap-analysis:$(LIBEXECDIR)/ringtap/ringtap-analysis
DEVICE_FILES = $(INIT_FILES_$(INIT)) $(MANUAL_FILES) \
	dbus/org.ringtap.Tracer1.conf:$(BUSPOLICYDIR)/org.ringtap.Tracer1.conf \
	dbus/org.ringtap.Tracer1.service:$(DATADIR)/dbus-1/system-services/org.ringtap.Tracer1.service \
	dbus/org.ringtap.Tracer1.xml:$(DATADIR)/dbus-1/interfaces/org.ringtap.Tracer1.xml \
	client/commands/completion.bash:$(DATADIR)/bash-completion/completions/ringtap
INIT_FILES_systemd = \
	init/systemd/ringtapd.service.in:$(UNITDIR)/ringtapd.service \
	init/systemd/ringtap-background.service.in:$(UNITDIR)/ringtap-background.service \
	init/systemd/sampling.conf:$(DATADIR)/ringtap/sampling.conf \
	init/systemd/enable-sampling:$(DATADIR)/ringtap/enable-sampling \
	init/sysusers.conf:$(PREFIX)/lib/sysusers.d/ringtap.conf
INIT_FILES_upstart = \
	init/upstart/ringtapd.conf.in:$(SYSCONFDIR)/init/ringtapd.conf \
	init/upstart/ringtap-background.conf.in:$(SYSCONFDIR)/init/ringtap-background.conf \
	$(BUILD)/minijail-$(PROCESSOR).policy:$(DATADIR)/policy/ringtapd-seccomp.policy
COMPAT_LINKS = $(COMPAT_TOOLS:%="$(DESTDIR)$(LIBEXECDIR)/ringtap/compat/%")
PROFILE = $(DESTDIR)$(SYSCONFDIR)/ringtap/background.conf

source_of = $(foreach pair,$(1),$(firstword $(subst :, ,$(pair))))
destination_of = $(foreach pair,$(1),"$(DESTDIR)$(lastword $(subst :, ,$(pair)))")
FILL_IN = sed -i $(foreach name,BINDIR SBINDIR DATADIR SYSCONFDIR,-e 's|@$(name)@|$($(name))|g')

# $(call install_pair,PAIR,MODE)
define install_pair
	install -D -m $(2) $(call source_of,$(1)) $(call destination_of,$(1))
	$(if $(filter %.in,$(call source_of,$(1))),@$(FILL_IN) $(call destination_of,$(1)))

endef

.PHONY: install install-device install-analysis install-static uninstall
install: install-device install-analysis install-static

install-device: $(call source_of,$(DEVICE_PROGRAMS) $(INIT_FILES_$(INIT))) manual
	$(if $(INIT_FILES_$(INIT)),,$(error INIT is '$(INIT)'; it can be systemd or upstart))
	$(foreach pair,$(DEVICE_PROGRAMS),$(call install_pair,$(pair),755))
	$(foreach pair,$(DEVICE_FILES),$(call install_pair,$(pair),$(if $(findstring enable-,$(pair)),755,644)))
	install -d "$(DESTDIR)$(SYSCONFDIR)/ringtap/sets" "$(DESTDIR)$(SYSCONFDIR)/ringtap/redact.d" \
		"$(DESTDIR)$(LIBEXECDIR)/ringtap/compat"
	for link in $(COMPAT_LINKS); do ln -sfr "$(DESTDIR)$(BINDIR)/ringtap" "$$link"; done
	test -e "$(PROFILE)" || install -m 644 init/background.conf "$(PROFILE)"
ifeq ($(DESTDIR)$(INIT),systemd)
	if [ -d /run/systemd/system ] && [ "$$(id -u)" = 0 ]; then \
		systemd-sysusers && systemctl daemon-reload && systemctl reload dbus; fi
endif

install-analysis: $(call source_of,$(ANALYSIS_PROGRAMS))
	$(foreach pair,$(ANALYSIS_PROGRAMS),$(call install_pair,$(pair),755))

# For this processor, and for any other that has been built.
install-static: static
	install -d "$(DESTDIR)$(LIBEXECDIR)/ringtap"
	cp -RT --remove-destination $(DEVICES) "$(DESTDIR)$(LIBEXECDIR)/ringtap/devices"
	chmod -R a+rX "$(DESTDIR)$(LIBEXECDIR)/ringtap/devices"

# A changed profile, the device's own event sets and saved captures stay.
uninstall:
	rm -f $(call destination_of,$(DEVICE_PROGRAMS) $(ANALYSIS_PROGRAMS) $(DEVICE_FILES))
	rm -f $(COMPAT_LINKS)
	rm -rf "$(DESTDIR)$(LIBEXECDIR)/ringtap/devices"
	! cmp -s init/background.conf "$(PROFILE)" || rm "$(PROFILE)"
	for folder in $(SYSCONFDIR)/ringtap/sets $(SYSCONFDIR)/ringtap/redact.d $(SYSCONFDIR)/ringtap \
			$(DATADIR)/ringtap $(LIBEXECDIR)/ringtap/compat $(LIBEXECDIR)/ringtap; do \
		! test -d "$(DESTDIR)$$folder" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$folder"; \
	done

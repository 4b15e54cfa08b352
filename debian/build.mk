# `make deb` packages what is in $(BUILD), and works in a copy of debian/ to keep this one clean.

.PHONY: deb
deb: all manual
	rm -rf $(BUILD)/deb $(BUILD)/*.deb
	mkdir -p $(BUILD)/deb
	cp -RL debian $(BUILD)/deb
	cd $(BUILD)/deb && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym \
		RINGTAP_MAKE='-C $(CURDIR) BUILD=$(BUILD)' dpkg-buildpackage -b -nc -us -uc -Zgzip

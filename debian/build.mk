# `make deb` packages what is in $(BUILD), and works in a copy of debian/ to keep this one clean.
# `make deb-native` leaves out ringtap-static, which needs the compilers for other processors.

.PHONY: deb deb-native
deb: static-all
deb deb-native: all manual
	rm -rf $(BUILD)/deb $(BUILD)/*.deb
	mkdir -p $(BUILD)/deb
	cp -RL debian $(BUILD)/deb
	cd $(BUILD)/deb && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym \
		RINGTAP_MAKE='-C $(CURDIR) BUILD=$(BUILD)' dpkg-buildpackage \
		$(if $(filter deb,$@),-b,-B) -nc -us -uc -Zgzip $(if $(V),,>log 2>&1 || { cat log; false; })

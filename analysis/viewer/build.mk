VIEWER := analysis/viewer

$(BUILD)/generated/viewer.html: $(VIEWER)/bundle $(wildcard $(VIEWER)/page/*)
	@mkdir -p $(@D)
	LC_ALL=C $< $(VIEWER)/page >$@

$(call objects,analysis/export/html/html.c): $(BUILD)/generated/viewer.html
$(call objects,analysis/export/html/html.c): PROJECT_CFLAGS += -Wa,-I$(BUILD)/generated

# Only these rules need Node.js.
.PHONY: lint-javascript format-javascript
lint: lint-javascript

NODE_TOOLS := $(VIEWER)/node_modules/.bin

$(VIEWER)/node_modules/.package-lock.json: $(VIEWER)/package-lock.json
	cd $(VIEWER) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

lint-javascript: $(VIEWER)/node_modules/.package-lock.json
	@$(NODE_TOOLS)/prettier --log-level=warn --check $(filter %.js,$(TRACKED))
	@$(NODE_TOOLS)/eslint --config $(VIEWER)/eslint.config.js $(filter %.js,$(TRACKED))
	@$(NODE_TOOLS)/tsc --project $(VIEWER)

format-javascript: $(VIEWER)/node_modules/.package-lock.json
	$(NODE_TOOLS)/prettier --log-level=warn --write $(filter %.js,$(TRACKED))

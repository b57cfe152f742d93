# Images, deployment, and the checks that need a cluster or a fresh environment. docs/images.md lists the variables.

.PHONY: e2e e2e-full images push deploy package-check

e2e: install
	tests/cluster/e2e.sh $(BIN)/pytest tests/e2e -m 'not full' --durations 10 $(PYTEST_FLAGS)

e2e-full: install
	E2E_IMAGES='operator trainer notebook mujoco released' tests/cluster/e2e.sh $(BIN)/pytest tests/e2e --durations 10 $(PYTEST_FLAGS)

images:
	images/images.sh build $(IMAGES)

push:
	@test -n '$(REGISTRY)' || { echo 'error: name a registry, as in: make push REGISTRY=ghcr.io/you' >&2; exit 2; }
	images/images.sh build $(IMAGES)
	images/images.sh push $(IMAGES)

deploy:
	images/deploy.sh

package-check: install
	tests/packaging/check.sh
	tests/packaging/lowest.sh

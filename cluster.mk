# Images, deployment, and the checks that need a cluster or a fresh environment. docs/images.md lists the variables.
export REGISTRY TAG PLATFORM ENGINE BASE_IMAGE

.PHONY: e2e e2e-full images push deploy

e2e: install
	tests/cluster/e2e.sh $(BIN)/pytest tests/e2e -m 'not full' --durations 10 $(PYTEST_FLAGS)

e2e-full: install
	E2E_IMAGES='operator trainer notebook' tests/cluster/e2e.sh $(BIN)/pytest tests/e2e --durations 10 $(PYTEST_FLAGS)

images:
	images/images.sh build $(IMAGES)

push: images
	images/images.sh push $(IMAGES)

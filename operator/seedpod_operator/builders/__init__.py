"""The parts that manifests are made of: names, labels, pods and templates. Nothing here needs a cluster."""

//! What is in `deploy/k8s`, as kustomize renders it.

mod accepted;
mod manifests;
mod network;
mod promises;
mod roles;

package emit

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

// Host is what the logs do not tell about where their agents ran.
type Host struct {
	// Name is host.name and Node is k8s.node.name. Either may be empty.
	Name, Node string
	// Extra is the user's own resource attributes. What llmtail knows itself replaces them.
	Extra map[string]string
}

// OtherHost is the host of logs that were written elsewhere. It knows only OTEL_RESOURCE_ATTRIBUTES.
func OtherHost(getenv func(string) string) (Host, error) {
	extra, err := otlp.ParsePairs(getenv("OTEL_RESOURCE_ATTRIBUTES"))
	if err != nil {
		return Host{}, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return Host{Name: extra["host.name"], Node: extra["k8s.node.name"], Extra: extra}, nil
}

// LocalHost is this machine. In Kubernetes that is the node, which the downward API gives as K8S_NODE_NAME.
func LocalHost(getenv func(string) string) (Host, error) {
	host, err := OtherHost(getenv)
	hostname, _ := os.Hostname() // a machine without a name has no host.name
	host.Node = cmp.Or(host.Node, getenv("K8S_NODE_NAME"))
	host.Name = cmp.Or(host.Name, host.Node, hostname)
	return host, err
}

// PathAttributes lists the attributes that a log's path can give, with the values of one origin.
func PathAttributes(origin *fact.Origin) map[string]string {
	return map[string]string{
		"user.name":          origin.User,
		"k8s.namespace.name": origin.Namespace,
		"k8s.pod.name":       origin.Pod,
		"k8s.pod.uid":        origin.PodUID,
		"k8s.container.name": origin.Container,
		"container.id":       origin.ContainerID,
	}
}

// Describe gives the attributes of the place where a log was written.
func (h *Host) Describe(origin *fact.Origin) map[string]string {
	// The variable describes llmtail's own pod, which is the agent's only if the path names no other.
	namesWorkload := origin.Pod != "" || origin.PodUID != "" || origin.ContainerID != ""
	attributes := h.machine(!namesWorkload)
	for key, value := range PathAttributes(origin) {
		if value != "" {
			attributes[key] = value
		}
	}
	return attributes
}

// agentResource is the resource of spans and log records.
func (h *Host) agentResource(agent, version string, origin *fact.Origin) *otlp.Resource {
	attributes := h.Describe(origin)
	attributes["service.name"], attributes["service.version"] = agent, version
	return resourceOf(attributes)
}

// WriterResource is the resource of metrics. It has nothing that changes with a pod or an
// upgrade, because a new resource would start every series again.
func (h *Host) WriterResource(agent, instance string) *otlp.Resource {
	attributes := h.machine(false)
	delete(attributes, "user.name")
	attributes["service.name"], attributes["service.instance.id"] = agent, instance
	return resourceOf(attributes)
}

func (h *Host) machine(withWorkload bool) map[string]string {
	attributes := map[string]string{}
	for key, value := range h.Extra {
		if !identifiesService(key) && (withWorkload || !describesWorkload(key)) {
			attributes[key] = value
		}
	}
	attributes["host.name"], attributes["k8s.node.name"] = h.Name, h.Node
	return attributes
}

func identifiesService(key string) bool {
	return key == "service.name" || key == "service.version" || key == "service.instance.id"
}

func describesWorkload(key string) bool {
	area, rest, _ := strings.Cut(key, ".")
	if area == "k8s" {
		return !strings.HasPrefix(rest, "cluster.") && !strings.HasPrefix(rest, "node.")
	}
	return area == "container" || area == "process" || area == "session"
}

func resourceOf(attributes map[string]string) *otlp.Resource {
	list := make([]otlp.Attribute, 0, len(attributes))
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		list = append(list, otlp.Attribute{Key: key, Value: attributes[key]})
	}
	return otlp.NewResource(list)
}

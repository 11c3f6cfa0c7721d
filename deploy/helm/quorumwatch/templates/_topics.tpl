{{/* The topics of agents/kafka/topics.py, by suffix, and what a worker does with each. A test keeps the two equal. */}}
{{- define "quorumwatch.topics" -}}
{{- $queue := `{cleanup.policy: delete, retention.ms: "604800000"}` -}}
{{- $upserts := `{cleanup.policy: "compact,delete", retention.ms: "2592000000", segment.ms: "86400000"}` -}}
{{- $state := `{cleanup.policy: compact, segment.ms: "600000", min.cleanable.dirty.ratio: "0.2"}` -}}
alerts: {operations: [Read, Write], config: {{ $upserts }}}
summaries: {operations: [Read, Write], config: {{ $upserts }}}
dead-letters: {operations: [Write], single: true, config: {{ $queue }}}
events: {operations: [Read, Write], config: {{ $queue }}}
changelog: {operations: [Read, Write], config: {{ $state }}}
fleet: {operations: [Read, Write], single: true, config: {{ $queue }}}
fleet-changelog: {operations: [Read, Write], single: true, config: {{ $state }}}
views: {operations: [Read, Write], config: {{ $state }}}
{{- end -}}

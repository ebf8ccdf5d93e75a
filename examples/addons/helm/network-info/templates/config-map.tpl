apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  cluster: {{ required "Set cluster." .Values.cluster | quote }}
  cidr: {{ required "Set cidr." .Values.cidr | quote }}

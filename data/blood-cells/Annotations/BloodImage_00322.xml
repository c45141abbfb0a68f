<annotation>
<filename>BloodImage_00322.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>Platelets</name><bndbox><xmin>85</xmin><ymin>187</ymin><xmax>99</xmax><ymax>203</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>264</xmin><ymin>123</ymin><xmax>282</xmax><ymax>141</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>283</xmin><ymin>192</ymin><xmax>301</xmax><ymax>210</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>154</xmin><ymin>87</ymin><xmax>264</xmax><ymax>194</ymax></bndbox></object>
</annotation>
